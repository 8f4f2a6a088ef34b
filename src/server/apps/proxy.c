#include "server/apps/proxy.h"

#include "base/clock.h"
#include "server/api/dispatch.h"
#include "server/api/gate.h"
#include "server/apps/conduit.h"
#include "server/apps/entry.h"
#include "server/apps/headers.h"
#include "server/apps/notices.h"
#include "server/apps/target.h"
#include "server/environments/activity.h"
#include "server/jobs/view.h"
#include "server/nodes/tunnel.h"
#include "server/services/gateway.h"

#include <string.h>

enum {
    /* A person is soon told what is going on. A script is better served by waiting. */
    PAGE_PATIENCE_MS = 2000,
    SCRIPT_PATIENCE_MS = 45000,
};

typedef struct {
    Call call; /* Only as much as the gate needs. */
    AppOrigin *origin;
    Target target;
    Conduit conduit;
    uint64_t body_bytes;
} Passage;

static void passage_free(void *data)
{
    Passage *passage = data;
    conduit_clear(&passage->conduit);
    target_clear(&passage->target);
    g_clear_pointer(&passage->origin, app_origin_free);
    g_clear_pointer(&passage->call.subscription, subscription_end);
    crowd_leave(&passage->call.place);
    g_free(passage);
}

static bool is_still_allowed(void *data)
{
    Call *call = &((Passage *)data)->call;
    return gate_review(call, subscription_take(call->subscription, NULL), NULL);
}

/* For a WebSocket's frame or a request's body. An open tab's keep-alives must not count. */
static void note_sent(uint64_t size, void *data)
{
    const Passage *passage = data;
    const App *app = passage->target.instance.app;
    struct Activity *activity = passage->call.server->activity;
    if (!app || app->heartbeat_bytes == NO_HEARTBEAT) {
        activity_note_traffic(activity, passage->call.id, MIN(size, G_MAXINT32));
    } else if (size > (uint64_t)app->heartbeat_bytes) {
        activity_note_input(activity, passage->call.id);
    }
}

static bool find_target(Passage *passage, GError **error)
{
    Call *call = &passage->call;
    const AppOrigin *origin = passage->origin;
    bool for_page = strstr(http_request_header(call->http, "Accept") ?: "", "text/html");
    int64_t deadline_ms = clock_monotonic_ms() + (for_page ? PAGE_PATIENCE_MS : SCRIPT_PATIENCE_MS);
    g_autoptr(Job) subject = call_job(call, error);
    return subject && target_reach(&passage->target, call->server, subject, origin->rank,
                                   origin->app, deadline_ms, error);
}

static bool forward_head(Passage *passage, GError **error)
{
    Server *server = passage->call.server;
    HttpRequest *http = passage->call.http;
    const Instance *instance = &passage->target.instance;
    g_autofree char *target = conduit_target(http, error);
    if (!target) {
        return false;
    }
    int fd = tunnel_open(server, instance->job, instance->rank, instance->port, error);
    if (fd < 0) {
        if (error_code(*error) == ERROR_NOT_FOUND) {
            (*error)->code = ERROR_UNAVAILABLE; /* A 404 would seem to be the app's own. */
        }
        return false;
    }
    /* A browser says so when a person, not a script, has led it here. */
    if (http_request_header(http, "Sec-Fetch-User")) {
        activity_note_input(server->activity, passage->call.id);
    }
    const SpliceWatcher watcher = {subscription_fd(passage->call.subscription), is_still_allowed,
                                   note_sent, passage};
    passage->conduit = (Conduit){server, http, passage->origin, watcher};
    conduit_connect(&passage->conduit, fd);
    g_autofree char *headers = headers_for_app(server, http, passage->origin, instance->credential);
    return upstream_send_head(passage->conduit.upstream, http_request_method(http), target, headers,
                              http_request_length(http)) ||
           fail(error, ERROR_UNAVAILABLE, "the request was cut off");
}

static bool admit(Passage *passage, GError **error)
{
    Call *call = &passage->call;
    const Target *target = &passage->target;
    if (g_str_equal(http_request_path(call->http), ENTRY_PATH)) {
        return entry_admit_browser(call, passage->origin, error);
    }
    if (!entry_check(call, passage->origin, error) ||
        !crowd_admit_user(call->server->crowd, &call->actor, &call->place, error) ||
        !find_target(passage, error)) {
        return false;
    }
    if (target->holdup) {
        notice_of_waiting(call->http, target->holdup, target->instance.output);
        return true;
    }
    return forward_head(passage, error);
}

static void on_begin(HttpRequest *http, void *data)
{
    const ProxyDoor *door = data;
    if (service_gateway_begin(door->server, http, door->port)) {
        return;
    }
    Passage *passage = g_new(Passage, 1);
    *passage = (Passage){{door->server, http}};
    http_request_set_data(http, passage, passage_free);
    g_autoptr(GError) error = NULL;
    passage->origin = app_origin_of_request(door->server, http, door->port, &error);
    if (!passage->origin || !admit(passage, &error)) {
        notice_of_error(http, passage->origin, error, passage->target.instance.output);
    }
}

static bool on_body(HttpRequest *http, const void *piece, size_t size, void *data G_GNUC_UNUSED)
{
    Passage *passage = http_request_data(http);
    passage->body_bytes += size;
    return upstream_send_body(passage->conduit.upstream, piece, size);
}

static void on_end(HttpRequest *http, void *data G_GNUC_UNUSED)
{
    Passage *passage = http_request_data(http);
    g_autoptr(GError) error = NULL;
    note_sent(passage->body_bytes, passage);
    const UpstreamHead *head = upstream_await_head(passage->conduit.upstream, &error);
    if (!head || !conduit_answer(&passage->conduit, head, &error)) {
        g_prefix_error(&error, "the app did not answer: ");
        notice_of_error(http, passage->origin, error, NULL);
    }
}

const HttpHandler proxy_handler = {on_begin, on_body, on_end};

static bool is_for_app(const HttpRequest *http, const Server *server)
{
    return app_origin_named_by(server->config, http_request_header(http, "Host"));
}

static void on_front_begin(HttpRequest *http, void *server)
{
    if (is_for_app(http, server)) {
        on_begin(http, &(ProxyDoor){server});
    } else {
        api_handler.begin(http, server);
    }
}

static bool on_front_body(HttpRequest *http, const void *piece, size_t size, void *server)
{
    return (is_for_app(http, server) ? on_body : api_handler.body)(http, piece, size, server);
}

static void on_front_end(HttpRequest *http, void *server)
{
    (is_for_app(http, server) ? on_end : api_handler.end)(http, server);
}

const HttpHandler front_handler = {on_front_begin, on_front_body, on_front_end};
