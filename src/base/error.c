#include "base/error.h"

#include <errno.h>

GQuark berth_error_quark(void)
{
    return g_quark_from_static_string("berth-error");
}

void error_set_valist(GError **error, ErrorCode code, const char *format, va_list arguments)
{
    g_propagate_error(error, g_error_new_valist(BERTH_ERROR, code, format, arguments));
}

void error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_valist(error, code, format, arguments);
    va_end(arguments);
}

static ErrorCode code_for_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_FORBIDDEN;
    case ENOSPC:
    case EDQUOT:
        return ERROR_NO_SPACE;
    default:
        return ERROR_INTERNAL;
    }
}

void error_set_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, code_for_errno(number), "%s: %s", what, g_strerror(number));
}

ErrorCode error_code(const GError *error)
{
    return error->domain == BERTH_ERROR ? (ErrorCode)error->code : ERROR_INTERNAL;
}
