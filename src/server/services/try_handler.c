/* Sends one request to a service for its owner or a guest. The answer comes back as data, since
 * nothing of a tenant's may be served from the console's origin. */
#include "base/clock.h"
#include "server/api/gate.h"
#include "server/services/calls.h"
#include "server/services/delivery.h"
#include "server/services/handlers.h"

#include <string.h>

enum {
    ANSWER_BYTES_MAX = 4 << 20,
    /* For which an answer may go on, once it has begun. */
    STREAM_MS = 60000,
};

typedef struct {
    Call *call;
    int64_t deadline_ms;
} Trial;

static bool may_go_on(void *data)
{
    const Trial *trial = data;
    Topics news = subscription_take(trial->call->subscription, NULL);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Service) service G_GNUC_UNUSED =
        news & REVOKING_TOPICS ? call_service(trial->call, SERVICE_USE, &refusal) : NULL;
    return !refusal && gate_review(trial->call, news, NULL) &&
           clock_monotonic_ms() < trial->deadline_ms;
}

static bool check_form(const char *key, const char *value, const char *pattern, const char *example,
                       GError **error)
{
    return g_regex_match_simple(pattern, value, G_REGEX_RAW, 0) ||
           fail(error, ERROR_INVALID, "%s: give one such as %s", key, example);
}

static bool address(Delivery *delivery, const Call *call, GError **error)
{
    const char *type = call_query(call, "type");
    delivery->method = call_query(call, "method") ?: call->received->len > 0 ? "POST" : "GET";
    delivery->target = g_strdup(call_query(call, "path") ?: "/");
    delivery->headers = type ? g_strdup_printf("Host: localhost\r\nContent-Type: %s\r\n", type)
                             : g_strdup("Host: localhost\r\n");
    return check_form("method", delivery->method, "^[A-Z]{1,20}\\z", "POST", error) &&
           check_form("path", delivery->target, "^/[!-~]*\\z", "/predict", error) &&
           check_form("type", type ?: "", "^[ -~]{0,200}\\z", "image/png", error);
}

static const char *type_of(const UpstreamHead *head)
{
    for (guint i = 0; i < head->headers->len; i += 2) {
        if (g_ascii_strcasecmp(head->headers->pdata[i], "Content-Type") == 0) {
            return head->headers->pdata[i + 1];
        }
    }
    return NULL;
}

static json_t *read_answer(const Delivery *delivery, const UpstreamHead *head)
{
    g_autoptr(GString) body = g_string_new("");
    char piece[16384];
    ssize_t count = 0;
    while (body->len < ANSWER_BYTES_MAX &&
           (count = upstream_read(delivery->conduit.upstream, piece, sizeof piece)) > 0) {
        g_string_append_len(body, piece, count);
    }
    bool is_text = g_utf8_validate_len(body->str, body->len, NULL);
    g_autofree char *base64 = is_text ? NULL : g_base64_encode((guchar *)body->str, body->len);
    return json_pack("{si so sf ss? ss? sb}", "status", head->status, "content_type",
                     json_text(type_of(head)), "latency_ms", (double)delivery->latency_us / 1000,
                     "text", is_text ? body->str : NULL, "base64", base64, "complete", count == 0);
}

bool try_service(Call *call, GError **error)
{
    Trial trial = {call, INT64_MAX};
    g_auto(Delivery) delivery = {.outlet = call_outlet(call, error)};
    if (!delivery.outlet || !address(&delivery, call, error) || !gate_keep_watch(call, 0, error)) {
        return false;
    }
    delivery.conduit = (Conduit){call->server,
                                 call->http,
                                 NULL,
                                 {subscription_fd(call->subscription), may_go_on, .data = &trial}};
    const UpstreamHead *head =
        delivery_make(&delivery, call->received->data, call->received->len, error);
    trial.deadline_ms = clock_monotonic_ms() + STREAM_MS;
    return head && call_reply(call, 200, read_answer(&delivery, head));
}
