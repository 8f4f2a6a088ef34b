#include "http/status.h"

static const struct {
    int status;
    const char *name;
} statuses[] = {
    [ERROR_INTERNAL] = {500, "internal"},
    [ERROR_INVALID] = {400, "invalid"},
    [ERROR_UNAUTHENTICATED] = {401, "unauthenticated"},
    [ERROR_FORBIDDEN] = {403, "forbidden"},
    [ERROR_NOT_FOUND] = {404, "not_found"},
    [ERROR_CONFLICT] = {409, "conflict"},
    [ERROR_TOO_LARGE] = {413, "too_large"},
    [ERROR_THROTTLED] = {429, "throttled"},
    [ERROR_UNAVAILABLE] = {503, "unavailable"},
    [ERROR_NO_SPACE] = {507, "no_space"},
};

int http_status_for(ErrorCode code)
{
    return statuses[code].status;
}

const char *http_error_name(ErrorCode code)
{
    return statuses[code].name;
}

ErrorCode http_error_for(int status)
{
    for (size_t code = 0; code < G_N_ELEMENTS(statuses); code++) {
        if (statuses[code].status == status) {
            return (ErrorCode)code;
        }
    }
    /* A proxy in front of a server that is restarting answers with these. */
    if (status == 502 || status == 504) {
        return ERROR_UNAVAILABLE;
    }
    return status < 500 ? ERROR_INVALID : ERROR_INTERNAL;
}
