/* berth-agent: the server's hands on a node. It dials the server for ever, and stands between it
 * and the workers' launchers. It has no orderly shutdown, because being killed at any moment has
 * to be harmless anyway. */
#include "agent/connection.h"
#include "agent/image_proxy.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file_limit.h"
#include "base/log.h"
#include "http/client/client.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PAUSE_MS_MIN = 10,
    PAUSE_MS_MAX = 2000,
    EXIT_USAGE = 2,
};

typedef struct {
    char *server;
    char *namespace;
    char *token_file;
    char *folder;
    char *certificate_file;
    char *node;
    char *launcher;
    char *cache_folder;
    gboolean exit_with_parent;
    gboolean version;
} Options;

static void options_clear(Options *options)
{
    g_free(options->server);
    g_free(options->namespace);
    g_free(options->token_file);
    g_free(options->folder);
    g_free(options->certificate_file);
    g_free(options->node);
    g_free(options->launcher);
    g_free(options->cache_folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static char *launcher_beside_agent(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "");
    return g_build_filename(folder, "berth-launcher", NULL);
}

static bool parse_options(int argc, char **argv, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"server", 0, 0, G_OPTION_ARG_FILENAME, &options->server, "The server to dial", "URL"},
        {"kubernetes", 0, 0, G_OPTION_ARG_FILENAME, &options->namespace,
         "Or dial the server that has this namespace", "NAMESPACE"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file, "Holds the node's secret",
         "FILE"},
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options->folder, "The agent's own folder", "DIR"},
        {"certificate", 0, 0, G_OPTION_ARG_FILENAME, &options->certificate_file,
         "Trust only this certificate", "PEM_FILE"},
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &options->node,
         "The node's name (default: the host name)", "NAME"},
        {"launcher", 0, 0, G_OPTION_ARG_FILENAME, &options->launcher,
         "The berth-launcher program (default: beside this one)", "PATH"},
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &options->cache_folder,
         "The folder of the node's berth-cache", "DIR"},
        {"exit-with-parent", 0, 0, G_OPTION_ARG_NONE, &options->exit_with_parent,
         "Exit when standard input ends"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "Serves a node's workers. berthd or Berth's chart starts it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error)) {
        return false;
    }
    if (argc > 1) {
        return fail(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[1]);
    }
    if (!options->version &&
        (!options->server == !options->namespace || !options->token_file || !options->folder)) {
        return fail(error, ERROR_INVALID,
                    "give --token-file, --dir, and one of --server and --kubernetes");
    }
    options->node = options->node ? options->node : g_strdup(g_get_host_name());
    options->launcher = options->launcher ? options->launcher : launcher_beside_agent();
    return true;
}

static void *exit_when_input_ends(G_GNUC_UNUSED void *unused)
{
    char unwanted[64];
    ssize_t count;
    do {
        count = read(STDIN_FILENO, unwanted, sizeof unwanted);
    } while (count > 0 || (count < 0 && errno == EINTR));
    _exit(EXIT_SUCCESS);
}

typedef struct {
    const Options *options;
    Store *store;
    Directions *directions;
    Cards *cards;
    Fences *fences;
    HttpServer *image_proxy;
} Agent;

/* The node can run every other image without it, so a failure is only logged. */
static void keep_image_proxy(Agent *agent)
{
    int port = directions_image_port(agent->directions);
    if (port == (agent->image_proxy ? http_server_port(agent->image_proxy) : 0)) {
        return;
    }
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&agent->image_proxy, http_server_stop);
    agent->image_proxy = image_proxy_start(agent->directions, port, agent->options->folder, &error);
    if (error) {
        g_warning("imported images cannot be pulled; set another image_port: %s", error->message);
    }
}

static bool dial_and_serve(Agent *agent, GError **error)
{
    g_autoptr(HttpClient) client = directions_client(agent->directions, error);
    g_autoptr(WebSocket) socket =
        client ? http_client_websocket(client, "/api/v1/agent", error) : NULL;
    if (!socket) {
        return false;
    }
    keep_image_proxy(agent);
    connection_serve(socket, agent->directions, agent->store, agent->cards, agent->fences,
                     agent->options->node, agent->options->cache_folder);
    return true;
}

G_GNUC_NORETURN static void serve_for_ever(Agent *agent)
{
    g_autofree char *last_complaint = NULL;
    for (int pause_ms = PAUSE_MS_MIN;; pause_ms = MIN(2 * pause_ms, PAUSE_MS_MAX)) {
        g_autoptr(GError) error = NULL;
        int64_t began_ms = clock_monotonic_ms();
        bool served = dial_and_serve(agent, &error);
        const char *complaint = served ? "the connection to the server ended" : error->message;
        if (served && clock_monotonic_ms() - began_ms > PAUSE_MS_MAX) {
            pause_ms = PAUSE_MS_MIN;
            g_clear_pointer(&last_complaint, g_free);
        }
        if (g_strcmp0(complaint, last_complaint) != 0) {
            g_message("%s; dialling again until it works", complaint);
            g_free(last_complaint);
            last_complaint = g_strdup(complaint);
        }
        /* Spread out, so that a cluster's agents do not all come back at the same instant. */
        directions_pause(agent->directions, g_random_int_range(pause_ms / 2, pause_ms));
    }
}

int main(int argc, char **argv)
{
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    setlocale(LC_CTYPE, "");
    if (!parse_options(argc, argv, &options, &error)) {
        fprintf(stderr, "berth-agent: %s; see berth-agent --help\n", error->message);
        return EXIT_USAGE;
    }
    if (options.version) {
        puts("berth-agent " BERTH_VERSION);
        return EXIT_SUCCESS;
    }
    log_start("berth-agent");
    signal(SIGPIPE, SIG_IGN);
    file_limit_raise();
    if (options.exit_with_parent) {
        g_thread_unref(g_thread_new("parent", exit_when_input_ends, NULL));
    }
    Agent agent = {&options, store_open(options.folder, options.launcher, &error)};
    if (agent.store) {
        agent.directions =
            options.namespace
                ? directions_from_cluster(options.namespace, options.token_file, &error)
                : directions_fixed(options.server, options.certificate_file, options.token_file);
    }
    if (!agent.directions) {
        g_warning("%s", error->message);
        return EXIT_FAILURE;
    }
    agent.cards = cards_start();
    agent.fences = options.namespace ? fences_start(agent.store) : NULL;
    serve_for_ever(&agent);
}
