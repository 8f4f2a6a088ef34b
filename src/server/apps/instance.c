#include "server/apps/instance.h"

#include "base/clock.h"
#include "base/error.h"
#include "http/relay/upstream.h"
#include "server/accounts/tokens.h"
#include "server/apps/tools.h"
#include "server/nodes/tunnel.h"
#include "wire/record.h"

#include <poll.h>
#include <string.h>

enum {
    PROBE_MS = 5000,
    PROBE_BYTES_MAX = 1 << 20,
    PAUSE_MS = 100,
};

static char *with_secret(const char *text, const char *secret)
{
    GString *filled = g_string_new(text);
    g_string_replace(filled, "{secret}", secret, 0);
    return g_string_free(filled, false);
}

static void add_start(const Instance *instance, json_t *request)
{
    const App *app = instance->app;
    g_autofree char *token = token_generate();
    g_autofree char *secret = token_hash(token);
    g_autofree char *tools = server_is_single_user(instance->server) ? tools_path(instance->server)
                                                                     : g_strdup(TOOLS_IN_CONTAINER);
    json_t *env = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (app->env, name, value) {
        g_autofree char *filled = with_secret(json_string_value(value), secret);
        json_array_append_new(env, json_sprintf("%s=%s", name, filled));
    }
    json_object_update_new(request, json_pack("{s:o, s:o, s:s, s:I, s:o}", "command",
                                              json_from_strv(app->command), "env", env, "secret",
                                              secret, "port", (json_int_t)app->port, "fallback",
                                              json_sprintf("%s/bin", tools)));
}

static void take_answer(Instance *instance, Record answer)
{
    instance_clear(instance);
    instance->port = (int)record_number(answer, "port", UINT16_MAX, 0);
    instance->exit_code = (int)record_number(answer, "exit_code", UINT8_MAX, NO_EXIT_CODE);
    instance->missing = record_number(answer, "missing", 1, 0);
    instance->output = g_utf8_make_valid(record_text(answer, "output") ?: "", -1);
    if (!instance->port) {
        instance->state = instance->exit_code == NO_EXIT_CODE ? APP_UNSTARTED : APP_ENDED;
        return;
    }
    instance->state = record_number(answer, "ready", 1, 0) ? APP_READY : APP_STARTING;
    if (instance->app->credential) {
        g_autofree char *secret = g_strdup(record_text(answer, "secret") ?: "");
        g_strcanon(secret, G_CSET_a_2_z G_CSET_DIGITS, '0');
        instance->credential = with_secret(instance->app->credential, secret);
    }
}

typedef enum {
    ASK_ONLY,
    ASK_TO_START,
    ASK_TO_NOTE_READY,
} Errand;

static bool ask(Instance *instance, Errand errand, GError **error)
{
    json_t *request = json_pack("{s:s, s:s, s:b}", "type", "app", "name", instance->app->name,
                                "ready", errand == ASK_TO_NOTE_READY);
    if (errand == ASK_TO_START) {
        add_start(instance, request);
    }
    g_autoptr(GBytes) answer =
        tunnel_ask(instance->server, instance->job, instance->rank, request, error);
    if (answer) {
        take_answer(instance, (Record){g_bytes_get_data(answer, NULL), g_bytes_get_size(answer)});
    }
    return answer;
}

bool instance_look(Instance *instance, GError **error)
{
    return ask(instance, ASK_ONLY, error);
}

static int wait_until(int fd, short events, int timeout_ms G_GNUC_UNUSED, void *deadline_ms)
{
    struct pollfd wanted = {fd, events};
    int64_t left_ms = *(int64_t *)deadline_ms - clock_monotonic_ms();
    return left_ms > 0 && poll(&wanted, 1, (int)left_ms) > 0 ? wanted.revents : -1;
}

/* The start of what it serves there, or NULL unless that is a success or a redirection. With no
 * path, it only has to take the connection. */
static GString *probe(const Instance *instance, const char *path)
{
    int64_t deadline_ms = clock_monotonic_ms() + PROBE_MS;
    int fd = tunnel_open(instance->server, instance->job, instance->rank, instance->port, NULL);
    if (fd < 0) {
        return NULL;
    }
    g_autoptr(Upstream) upstream = upstream_new(fd, wait_until, &deadline_ms);
    if (!path) {
        return g_string_new("");
    }
    g_autofree char *headers =
        g_strdup_printf("Host: localhost:%d\r\nConnection: close\r\n%s%s", instance->port,
                        instance->credential ?: "", instance->credential ? "\r\n" : "");
    const UpstreamHead *head = upstream_send_head(upstream, "GET", path, headers, 0)
                                   ? upstream_await_head(upstream, NULL)
                                   : NULL;
    if (!head || head->status >= 400) {
        return NULL;
    }
    GString *body = g_string_new("");
    char piece[4096];
    for (ssize_t count; body->len < PROBE_BYTES_MAX &&
                        (count = upstream_read(upstream, piece, sizeof piece)) > 0;) {
        g_string_append_len(body, piece, count);
    }
    return body;
}

static bool explain_end(Instance *instance, GError **error)
{
    const App *app = instance->app;
    if (!instance->missing) {
        return fail(error, ERROR_CONFLICT, "%s ended with exit code %d; open it again to retry",
                    app->title, instance->exit_code);
    }
    g_autofree char *tools = tools_path(instance->server);
    return fail(error, ERROR_CONFLICT,
                "%s needs the program %s, which neither the image nor the site's tools have; "
                "install it yourself, as with pip, or ask an administrator to run \"berth-tools "
                "%s\"",
                app->title, app->command[0], tools);
}

bool instance_await(Instance *instance, int64_t deadline_ms, GError **error)
{
    for (Errand next = ASK_TO_START; ask(instance, next, error);) {
        if (instance->state != APP_STARTING) {
            return instance->state == APP_READY || explain_end(instance, error);
        }
        g_autoptr(GString) sign =
            next == ASK_TO_NOTE_READY ? NULL : probe(instance, instance->app->ready_path);
        next = sign ? ASK_TO_NOTE_READY : ASK_ONLY;
        if (!sign && clock_monotonic_ms() >= deadline_ms) {
            return true;
        }
        poll(NULL, 0, sign ? 0 : PAUSE_MS);
    }
    return false;
}

bool instance_is_busy(const Instance *instance)
{
    const App *app = instance->app;
    g_autoptr(GString) body =
        instance->port && app->busy_path ? probe(instance, app->busy_path) : NULL;
    return body && g_regex_match(app->busy_pattern, body->str, 0, NULL);
}

void instance_clear(Instance *instance)
{
    g_clear_pointer(&instance->credential, g_free);
    g_clear_pointer(&instance->output, g_free);
}
