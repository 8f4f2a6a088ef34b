#include "site.h"

#include "base/error.h"
#include "base/file.h"
#include "server/accounts/tokens.h"
#include "server/nodes/nodes.h"
#include "server/site/address.h"
#include "server/site/state_folder.h"

#include <signal.h>
#include <stdlib.h>

static const char settings[] = "{listen: '127.0.0.1:0', ssh_listen: 'off', sample_seconds: 0.1}";

static Site site;
static struct {
    char *folder;
    Config *config;
    GMainLoop *loop;
    GThread *thread;
} host;

static void on_log(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (level <= G_LOG_LEVEL_WARNING && !g_str_has_prefix(message, "refused an agent")) {
        g_log_default_handler(domain, level, message, data);
        abort();
    }
}

static Config *configure(const char *folder)
{
    g_autofree char *state = g_build_filename(folder, "state", NULL);
    g_autofree char *file = g_build_filename(folder, "berthd.yaml", NULL);
    g_autofree char *database = g_strconcat("sqlite:", folder, "/berth.db", NULL);
    g_autoptr(GError) error = NULL;
    Config *config = file_write(file, settings, strlen(settings), 0600, &error)
                         ? config_load(&(ConfigFlags){state, file, .database = database}, &error)
                         : NULL;
    g_assert_no_error(error);
    return config;
}

/* Takes over `token`. */
static HttpClient *client_with(char *token)
{
    g_autofree char *owned = token, *url = address_url(site.server);
    HttpClient *client = owned ? http_client_new(&(HttpClientOptions){url, owned}, NULL) : NULL;
    g_assert_nonnull(client);
    return client;
}

static void *run_main_loop(void *loop)
{
    g_main_loop_run(loop);
    return NULL;
}

static void site_close(void)
{
    http_client_free(site.administrator);
    http_client_free(site.agent);
    g_main_loop_quit(host.loop);
    g_thread_join(host.thread);
    g_main_loop_unref(host.loop);
    server_close(site.server);
    config_free(host.config);
    tree_remove(host.folder, NULL);
    g_free(host.folder);
}

const Site *site_get(void)
{
    if (site.server) {
        return &site;
    }
    signal(SIGPIPE, SIG_IGN);
    g_log_set_always_fatal(G_LOG_LEVEL_ERROR);
    g_log_set_default_handler(on_log, NULL);
    host.folder = g_dir_make_tmp("berth-fuzz-XXXXXX", NULL);
    g_assert_nonnull(host.folder);
    host.config = configure(host.folder);
    g_autoptr(GError) error = NULL;
    site.server = server_open(host.config, NULL, &error);
    g_assert_no_error(error);
    g_autofree char *token_file = state_path(site.server->state, AGENT_TOKEN_FILE);
    site.agent = client_with(file_read(token_file, 1000, NULL, NULL));
    site.administrator = client_with(token_for_first_administrator(site.server, NULL));
    host.loop = g_main_loop_new(NULL, false);
    host.thread = g_thread_new("main loop", run_main_loop, host.loop);
    atexit(site_close);
    return &site;
}

json_t *site_call(const char *method, const char *body, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *rest = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    g_autofree char *path = g_strconcat("/api/v1", rest, NULL);
    g_autoptr(json_t) json = body ? json_loads(body, 0, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(HttpResponse) response =
        http_client_send(site_get()->administrator, &(HttpCall){method, path, json}, &error);
    if (error && error_code(error) == ERROR_INTERNAL) {
        g_error("%s %s: %s", method, path, error->message);
    }
    return response ? json_loads(response->body->str, 0, NULL) ?: json_null() : NULL;
}
