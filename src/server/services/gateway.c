#include "server/services/gateway.h"

#include "base/clock.h"
#include "base/error.h"
#include "server/accounts/tokens.h"
#include "server/api/crowd.h"
#include "server/apps/headers.h"
#include "server/apps/notices.h"
#include "server/live/live.h"
#include "server/services/cors.h"
#include "server/services/delivery.h"
#include "server/services/services.h"

#include <string.h>

enum {
    /* A body of up to this size is gathered first, so that it can be sent a second time. */
    GATHERED_BYTES_MAX = 256 << 10
};

typedef struct {
    Delivery delivery;
    Service *service; /* As it was when the request came. */
    char *token_hash;
    Subscription *subscription;
    GByteArray *gathered; /* NULL if the body is streamed. */
    CrowdPlace place; /* While it is gathered, when the outlet does not count the request yet. */
} Visit;

static void visit_free(void *data)
{
    Visit *visit = data;
    crowd_leave(&visit->place);
    delivery_clear(&visit->delivery);
    g_clear_pointer(&visit->service, service_unref);
    g_clear_pointer(&visit->subscription, subscription_end);
    g_clear_pointer(&visit->gathered, g_byte_array_unref);
    g_free(visit->token_hash);
    g_free(visit);
}

static bool check_token(const Service *service, const char *hash, GError **error)
{
    const int64_t *expires_ms = g_hash_table_lookup(service->tokens, hash);
    if (!expires_ms) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "the token is not one of this service's, or was revoked; its owner can make "
                    "one with \"berth service token\"");
    }
    return !*expires_ms || *expires_ms > clock_now_ms() ||
           fail(error, ERROR_UNAUTHENTICATED, "the token has expired");
}

static bool is_still_allowed(void *data)
{
    const Visit *visit = data;
    subscription_take(visit->subscription, NULL);
    g_autoptr(Service) service = outlet_service(visit->delivery.outlet);
    return check_token(service, visit->token_hash, NULL);
}

static void ignore_frame(uint64_t size G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

/* It subscribes first, so that no revocation can fall between the check and the watch. */
static bool admit(Visit *visit, Server *server, const HttpRequest *http, GError **error)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_request_header(http, "Authorization");
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "send \"Authorization: Bearer TOKEN\", with one from \"berth service token\"");
    }
    visit->token_hash = token_hash(header + strlen(scheme));
    visit->subscription =
        live_subscribe(server->live, TOPIC_BIT(TOPIC_RIGHTS) | TOPIC_BIT(TOPIC_PULSE), error);
    visit->service = outlet_service(visit->delivery.outlet);
    return visit->subscription && check_token(visit->service, visit->token_hash, error);
}

static bool set_out(Visit *visit, Server *server, HttpRequest *http, GError **error)
{
    Delivery *delivery = &visit->delivery;
    const AppOrigin *origin = visit->service->origin;
    const SpliceWatcher watcher = {subscription_fd(visit->subscription), is_still_allowed,
                                   ignore_frame, visit};
    delivery->conduit = (Conduit){server, http, origin, watcher};
    delivery->method = http_request_method(http);
    delivery->headers = headers_for_app(server, http, origin, NULL);
    if (!(delivery->target = conduit_target(http, error))) {
        return false;
    }
    int64_t length = http_request_length(http);
    if (length < 0 || length > GATHERED_BYTES_MAX) {
        return delivery_begin(delivery, length, error);
    }
    if (length > 0 &&
        !crowd_admit_sender(server->crowd, visit->service->id, &visit->place, error)) {
        return false;
    }
    visit->gathered = g_byte_array_sized_new(length);
    return true;
}

static void refuse(HttpRequest *http, const GError *error)
{
    if (error_code(error) == ERROR_UNAUTHENTICATED) {
        http_add_header(http, "WWW-Authenticate", "Bearer");
    }
    notice_of_error(http, NULL, error, NULL);
}

static void on_begin(HttpRequest *http, void *server)
{
    Visit *visit = http_request_data(http);
    g_autoptr(GError) error = NULL;
    cors_allow(http);
    if (cors_answer_preflight(http)) {
        return;
    }
    if (!admit(visit, server, http, &error) || !set_out(visit, server, http, &error)) {
        refuse(http, error);
    }
}

static bool on_body(HttpRequest *http, const void *piece, size_t size, void *server G_GNUC_UNUSED)
{
    const Visit *visit = http_request_data(http);
    if (visit->gathered) {
        return g_byte_array_append(visit->gathered, piece, size);
    }
    return upstream_send_body(visit->delivery.conduit.upstream, piece, size);
}

static void on_end(HttpRequest *http, void *server G_GNUC_UNUSED)
{
    Visit *visit = http_request_data(http);
    Delivery *delivery = &visit->delivery;
    const GByteArray *body = visit->gathered;
    crowd_leave(&visit->place);
    g_autoptr(GError) error = NULL;
    const UpstreamHead *head = body ? delivery_make(delivery, body->data, body->len, &error)
                                    : delivery_await_head(delivery, &error);
    if (!head || !conduit_answer(&delivery->conduit, head, &error)) {
        refuse(http, error);
    }
}

bool service_gateway_begin(Server *server, HttpRequest *http, int port)
{
    static const HttpHandler handler = {on_begin, on_body, on_end};
    int64_t origin_id = app_origin_named_by(server->config, http_request_header(http, "Host"));
    Outlet *outlet = services_find_at(server->services, port, origin_id);
    if (!outlet) {
        return false;
    }
    Visit *visit = g_new0(Visit, 1);
    visit->delivery.outlet = outlet;
    http_request_set_data(http, visit, visit_free);
    http_request_hand_over(http, &handler, server);
    return true;
}
