/* berth-agent: the server's hands on a node. It dials the server for ever, and stands between it
 * and the workers' launchers. It has no orderly shutdown, because being killed at any moment has
 * to be harmless anyway. */
#include "agent/connection.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "http/client/client.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PAUSE_MS_MIN = 10,
    PAUSE_MS_MAX = 2000,
    CREDENTIAL_BYTES_MAX = 1 << 20,
    EXIT_USAGE = 2,
};

typedef struct {
    char *server;
    char *token_file;
    char *folder;
    char *certificate_file;
    char *node;
    char *launcher;
    gboolean exit_with_parent;
    gboolean version;
} Options;

static void options_clear(Options *options)
{
    g_free(options->server);
    g_free(options->token_file);
    g_free(options->folder);
    g_free(options->certificate_file);
    g_free(options->node);
    g_free(options->launcher);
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
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file, "Holds the node's secret",
         "FILE"},
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options->folder, "The agent's own folder", "DIR"},
        {"certificate", 0, 0, G_OPTION_ARG_FILENAME, &options->certificate_file,
         "Trust only this certificate", "PEM_FILE"},
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &options->node,
         "The node's name (default: the host name)", "NAME"},
        {"launcher", 0, 0, G_OPTION_ARG_FILENAME, &options->launcher,
         "The berth-launcher program (default: beside this one)", "PATH"},
        {"exit-with-parent", 0, 0, G_OPTION_ARG_NONE, &options->exit_with_parent,
         "Exit when standard input ends"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Serves a node's workers. berthd starts it by itself.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error)) {
        return false;
    }
    if (argc > 1) {
        return fail(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[1]);
    }
    if (!options->version && (!options->server || !options->token_file || !options->folder)) {
        return fail(error, ERROR_INVALID, "--server, --token-file and --dir are required");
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

/* Each worker takes three descriptors, and the usual soft limit is 1024. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Reads the credentials each time, so that they can be replaced while the agent runs. */
static HttpClient *client_for(const Options *options, GError **error)
{
    g_autofree char *token = file_read(options->token_file, CREDENTIAL_BYTES_MAX, NULL, error);
    g_autofree char *certificate =
        token && options->certificate_file
            ? file_read(options->certificate_file, CREDENTIAL_BYTES_MAX, NULL, error)
            : NULL;
    if (!token || (options->certificate_file && !certificate)) {
        return NULL;
    }
    const HttpClientOptions client = {
        .url = options->server, .token = g_strstrip(token), .pinned_certificate = certificate};
    return http_client_new(&client, error);
}

static bool dial_and_serve(const Options *options, Store *store, GError **error)
{
    g_autoptr(HttpClient) client = client_for(options, error);
    g_autoptr(WebSocket) socket =
        client ? http_client_websocket(client, "/api/v1/agent", error) : NULL;
    if (!socket) {
        return false;
    }
    connection_serve(socket, store, options->node);
    return true;
}

G_GNUC_NORETURN static void serve_for_ever(const Options *options, Store *store)
{
    g_autofree char *last_complaint = NULL;
    for (int pause_ms = PAUSE_MS_MIN;; pause_ms = MIN(2 * pause_ms, PAUSE_MS_MAX)) {
        g_autoptr(GError) error = NULL;
        int64_t began_ms = clock_monotonic_ms();
        bool served = dial_and_serve(options, store, &error);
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
        g_usleep(g_random_int_range(pause_ms / 2, pause_ms) * G_TIME_SPAN_MILLISECOND);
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
    allow_many_descriptors();
    if (options.exit_with_parent) {
        g_thread_unref(g_thread_new("parent", exit_when_input_ends, NULL));
    }
    g_autoptr(Store) store = store_open(options.folder, options.launcher, &error);
    if (!store) {
        g_warning("%s", error->message);
        return EXIT_FAILURE;
    }
    serve_for_ever(&options, store);
}
