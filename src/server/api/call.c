#include "server/api/call.h"

#include "base/clock.h"
#include "http/status.h"

#include <string.h>

enum {
    WAIT_MAX_S = 60
};

const char *call_query(const Call *call, const char *name)
{
    return g_hash_table_lookup(call->query, name);
}

bool call_query_integer(const Call *call, const char *name, int64_t min, int64_t max,
                        int64_t *value, GError **error)
{
    const char *text = call_query(call, name);
    if (!text) {
        return true;
    }
    g_autoptr(json_t) given = json_text(text);
    return field_integer(&(Field){.min = min, .max = max}, given, value, error) ||
           fail_within(error, "%s: ", name);
}

bool call_deadline(const Call *call, int64_t *deadline_ms, GError **error)
{
    int64_t wait_s = 0;
    if (!call_query_integer(call, "wait", 0, WAIT_MAX_S, &wait_s, error)) {
        return false;
    }
    *deadline_ms = clock_monotonic_ms() + wait_s * 1000;
    return true;
}

bool call_reply(Call *call, int status, json_t *body)
{
    if (!body) {
        return false;
    }
    char *text = json_encode(body);
    json_decref(body);
    size_t length = strlen(text);
    text[length] = '\n';
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, length + 1);
    http_respond(call->http, status, "application/json", bytes);
    return true;
}

bool call_reply_done(Call *call)
{
    http_respond(call->http, 204, NULL, NULL);
    return true;
}

void call_reply_error(Call *call, const GError *error)
{
    ErrorCode code = error_code(error);
    if (code == ERROR_INTERNAL || code == ERROR_NO_SPACE) {
        g_warning("%s %s: %s", http_request_method(call->http), http_request_path(call->http),
                  error->message);
    }
    if (code == ERROR_UNAUTHENTICATED) {
        http_add_header(call->http, "WWW-Authenticate", "Bearer");
    }
    call_reply(call, http_status_for(code),
               json_pack("{s{ss so}}", "error", "code", http_error_name(code), "message",
                         json_text(error->message)));
}
