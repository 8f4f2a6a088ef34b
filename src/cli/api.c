#include "cli/api.h"

#include "base/clock.h"
#include "cli/blame.h"
#include "cli/known_servers.h"
#include "cli/progress.h"

#include <string.h>
#include <sys/stat.h>

#define API_ROOT "/api/v1"

enum {
    PAUSE_MIN_MS = 50,
    PAUSE_MAX_MS = 2000,
};

char *api_path(const char *format, ...)
{
    GString *path = g_string_new("");
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        if (g_str_has_prefix(format, "%s")) {
            g_string_append_uri_escaped(path, va_arg(arguments, const char *), NULL, false);
            format += strlen("%s");
        } else if (g_str_has_prefix(format, "%" PRId64)) {
            g_string_append_printf(path, "%" PRId64, va_arg(arguments, int64_t));
            format += strlen("%" PRId64);
        } else {
            g_assert(*format != '%');
            g_string_append_c(path, *format++);
        }
    }
    va_end(arguments);
    return g_string_free(path, false);
}

void api_add_query(GString *path, const char *name, const char *value)
{
    if (value) {
        g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
        g_string_append_uri_escaped(path, value, ",", false);
    }
}

bool api_connect(Cli *cli, const Settings *settings, GError **error)
{
    g_clear_pointer(&cli->client, http_client_free);
    g_clear_pointer(&cli->url, server_url_free);
    cli->url = server_url_parse(settings->url->text, NULL);
    g_autofree char *servers = known_servers_of(settings->url->text);
    const HttpClientOptions options = {
        settings->url->text,   settings->token, settings->certificate,
        settings->socket_path, servers,         known_servers_remember};
    return (cli->client = http_client_new(&options, error)) != NULL;
}

static bool ensure_connected(Cli *cli, GError **error)
{
    if (cli->client) {
        return true;
    }
    g_autoptr(Settings) settings = settings_load(error);
    if (settings && !settings->token && !settings->socket_path) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "you are not logged in to %s; run \"berth login %s\", or set BERTH_TOKEN",
                    settings->url->text, settings->url->text);
    }
    return settings && api_connect(cli, settings, error);
}

HttpResponse *api_send(Cli *cli, const HttpCall *call, GError **error)
{
    g_autofree char *path = g_strconcat(API_ROOT, call->path, NULL);
    HttpCall rooted = *call;
    rooted.path = path;
    HttpResponse *response =
        ensure_connected(cli, error) ? http_client_send(cli->client, &rooted, error) : NULL;
    const char *warning = response ? g_hash_table_lookup(response->headers, "berth-warning") : NULL;
    if (warning) {
        say("berth: warning: %s", warning);
    }
    return response;
}

HttpResponse *api_insist(Cli *cli, const HttpCall *call, int limit_s, GError **error)
{
    int64_t deadline_ms = 0;
    for (gulong pause_ms = PAUSE_MIN_MS;; pause_ms = MIN(pause_ms * 2, PAUSE_MAX_MS)) {
        g_autoptr(GError) problem = NULL;
        HttpResponse *response = api_send(cli, call, &problem);
        if (response) {
            return response;
        }
        if (error_code(problem) != ERROR_UNAVAILABLE ||
            (limit_s && deadline_ms && clock_monotonic_ms() > deadline_ms)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return NULL;
        }
        if (!deadline_ms) {
            deadline_ms = clock_monotonic_ms() + limit_s * INT64_C(1000);
            say("berth: %s; trying again", problem->message);
        }
        g_usleep(pause_ms * 1000);
    }
}

json_t *api_parse(HttpResponse *response, GError **error)
{
    g_autoptr(HttpResponse) owned = response;
    if (!owned) {
        return NULL;
    }
    const GString *body = owned->body;
    g_autoptr(json_t) value = body->len ? json_loadb(body->str, body->len, 0, NULL) : json_object();
    if (!json_is_object(value)) {
        error_set(error, ERROR_INTERNAL, "the answer is not a Berth server's; check the address");
        return NULL;
    }
    return g_steal_pointer(&value);
}

json_t *api_ask(Cli *cli, const HttpCall *call, GError **error)
{
    return api_parse(api_send(cli, call, error), error);
}

json_t *api_poll(Cli *cli, const char *path, int limit_s, GError **error)
{
    return api_parse(api_insist(cli, &(HttpCall){"GET", path}, limit_s, error), error);
}

json_t *api_call(Cli *cli, const char *method, const char *path, const json_t *body, GError **error)
{
    return api_ask(cli, &(HttpCall){method, path, body}, error);
}

json_t *api_get(Cli *cli, const char *path, GError **error)
{
    return api_call(cli, "GET", path, NULL, error);
}

static void blame_flag(const Arguments *arguments, GError *error)
{
    const char *complaint = NULL;
    g_autofree char *key = blame_find_key(error->message, &complaint);
    for (guint i = 0; key && i < arguments->flags->len; i++) {
        const Flag *flag = g_array_index(arguments->flags, GivenFlag, i).flag;
        if (g_strcmp0(flag->key, key) == 0) {
            char *message = g_strdup_printf("--%s: %s", flag->name, complaint);
            g_free(error->message);
            error->message = message;
            return;
        }
    }
}

bool api_change(Cli *cli, const char *method, const char *path, const json_t *body, GError **error)
{
    g_autoptr(json_t) answer = api_call(cli, method, path, body, error);
    if (!answer && error) {
        blame_flag(cli->arguments, *error);
    }
    return answer != NULL;
}

json_t *api_upload(Cli *cli, const char *method, const char *path, int fd, GError **error)
{
    struct stat status;
    int64_t size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    g_autoptr(Progress) progress = progress_new("Uploading", size);
    const HttpStream upload = {fd, size, progress_update, progress};
    const HttpCall call = {method, path, .upload = &upload, .patience_s = API_SLOW_S};
    return api_ask(cli, &call, error);
}

const json_t *api_info(Cli *cli, GError **error)
{
    if (!cli->info) {
        cli->info = api_get(cli, "/info", error);
    }
    return cli->info;
}

WebSocket *api_websocket(Cli *cli, const char *path, GError **error)
{
    g_autofree char *rooted = g_strconcat(API_ROOT, path, NULL);
    return ensure_connected(cli, error) ? http_client_websocket(cli->client, rooted, error) : NULL;
}
