/* berth-cache: a node's dataset cache. It does what the server tells it through the agent, and
 * lives apart from both, so that their restarts disturb no reader. Being killed costs it only the
 * blocks of the last few seconds. */
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/file_limit.h"
#include "base/log.h"
#include "cache/control.h"
#include "cache/mount.h"
#include "cache/peer_server.h"
#include "http/fingerprint.h"
#include "http/server/certificate.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    TIDY_SECONDS = 2,
    FAREWELL_SECONDS = 20,
    EXIT_USAGE = 2,
};

typedef struct {
    char *folder, *mounts, *memory_folder, *listen, *root;
    gboolean version;
    char *host; /* These two come from `listen`. */
    int port;
} Options;

static void options_clear(Options *options)
{
    g_free(options->folder);
    g_free(options->mounts);
    g_free(options->memory_folder);
    g_free(options->listen);
    g_free(options->root);
    g_free(options->host);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool parse_listen(Options *options, GError **error)
{
    const char *text = options->listen, *colon = strrchr(text, ':');
    guint64 port = 0;
    if (!colon || colon == text ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL)) {
        return fail(error, ERROR_INVALID, "--listen takes HOST:PORT, not \"%s\"", text);
    }
    bool has_brackets = text[0] == '[' && colon[-1] == ']';
    options->host = g_strndup(text + has_brackets, colon - text - 2 * has_brackets);
    options->port = (int)port;
    return true;
}

static bool parse_options(int argc, char **argv, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options->folder, "Holds the socket and the disk tier",
         "DIR"},
        {"mounts", 0, 0, G_OPTION_ARG_FILENAME, &options->mounts, "Mount datasets beneath this",
         "DIR"},
        {"memory-dir", 0, 0, G_OPTION_ARG_FILENAME, &options->memory_folder,
         "Holds the memory tier; on a tmpfs", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &options->listen, "Serve other nodes here",
         "HOST:PORT"},
        {"root", 0, 0, G_OPTION_ARG_FILENAME, &options->root,
         "Where the node's files are (default: /)", "DIR"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "Caches datasets on a node. berthd or Berth's chart starts it.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error)) {
        return false;
    }
    if (argc > 1) {
        return fail(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[1]);
    }
    if (!options->version && (!options->folder || !options->mounts)) {
        return fail(error, ERROR_INVALID, "give --dir and --mounts");
    }
    return !options->listen || parse_listen(options, error);
}

typedef struct {
    int locks[2];
    Node node;
    Cache *cache;
    HttpServer *peer_server, *control;
    char *socket_path, *certificate_file, *key_file;
} Daemon;

static bool claim_folder(const char *path, int *lock, GError **error)
{
    if (!folder_make(path, 0700, error)) {
        return false;
    }
    if ((*lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        return fail_errno(error, "cannot open %s", path);
    }
    return flock(*lock, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, ERROR_CONFLICT, "another berth-cache is using %s", path);
}

static bool prepare_node(Daemon *daemon, const Options *options, GError **error)
{
    Node *node = &daemon->node;
    if (geteuid() != 0) {
        return fail(error, ERROR_FORBIDDEN, "only root can mount datasets");
    }
    if (options->root && !g_file_test(options->root, G_FILE_TEST_IS_DIR)) {
        return fail(error, ERROR_INVALID, "--root: %s is not a folder", options->root);
    }
    /* Anybody can read a mount's files, so nobody else may reach it by this path. */
    g_autofree char *mounts = g_build_filename(options->mounts, "datasets", NULL);
    node->mounts = g_canonicalize_filename(mounts, NULL);
    node->root = options->root;
    node->settings = settings_new();
    if (!claim_folder(options->folder, &daemon->locks[0], error) ||
        !claim_folder(node->mounts, &daemon->locks[1], error)) {
        return false;
    }
    mounts_clear(node->mounts);
    return (node->shelf =
                shelf_open(options->folder, options->memory_folder, node->settings, error));
}

static bool serve_peers(Daemon *daemon, const Options *options, GError **error)
{
    const HttpServerOptions where = {
        options->host,
        options->port,
        daemon->certificate_file = g_build_filename(options->folder, "peer.crt", NULL),
        daemon->key_file = g_build_filename(options->folder, "peer.key", NULL),
    };
    if (!certificate_ensure(where.certificate_file, where.key_file, NULL, error)) {
        return false;
    }
    g_autofree char *pem = file_read(where.certificate_file, 1 << 16, NULL, error);
    if (!pem) {
        return false;
    }
    daemon->node.fingerprint = certificate_key_hash(pem);
    if (!(daemon->peer_server = peer_server_start(daemon->cache, where, error))) {
        return false;
    }
    cache_set_peer_address(daemon->cache, options->host, http_server_port(daemon->peer_server));
    return true;
}

static bool daemon_start(Daemon *daemon, const Options *options, GError **error)
{
    if (!prepare_node(daemon, options, error)) {
        return false;
    }
    daemon->cache = cache_new(&daemon->node);
    daemon->socket_path = g_build_filename(options->folder, "cache.sock", NULL);
    return (!options->listen || serve_peers(daemon, options, error)) &&
           (daemon->control = control_start(daemon->cache, daemon->socket_path, error));
}

static void daemon_clear(Daemon *daemon)
{
    if (daemon->control) {
        unlink(daemon->socket_path);
        http_server_stop(daemon->control);
        cache_end_services(daemon->cache);
        shelf_tidy(daemon->node.shelf);
    }
    /* All is saved, so a source that never answers need not be waited for. */
    alarm(FAREWELL_SECONDS);
    http_server_stop(daemon->peer_server);
    g_clear_pointer(&daemon->cache, cache_free);
    g_clear_pointer(&daemon->node.shelf, shelf_close);
    g_clear_pointer(&daemon->node.settings, settings_free);
    g_free(daemon->node.mounts);
    g_free(daemon->node.fingerprint);
    g_free(daemon->socket_path);
    g_free(daemon->certificate_file);
    g_free(daemon->key_file);
    fd_close(&daemon->locks[0]);
    fd_close(&daemon->locks[1]);
    alarm(0);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Daemon, daemon_clear)

/* Before any thread starts. Returns the signals that end the daemon, which are now blocked. */
static sigset_t prepare_process(void)
{
    file_limit_raise();
    /* Hundreds of threads each need a few megabytes for a moment. They share one heap, which keeps
     * its pages for the next of them until the main loop trims it. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    return ending;
}

int main(int argc, char **argv)
{
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    setlocale(LC_CTYPE, "");
    if (!parse_options(argc, argv, &options, &error)) {
        fprintf(stderr, "berth-cache: %s; see berth-cache --help\n", error->message);
        return EXIT_USAGE;
    }
    if (options.version) {
        puts("berth-cache " BERTH_VERSION);
        return EXIT_SUCCESS;
    }
    log_start("berth-cache");
    sigset_t ending = prepare_process();
    g_auto(Daemon) daemon = {{-1, -1}};
    if (!daemon_start(&daemon, &options, &error)) {
        g_warning("%s", error->message);
        return EXIT_FAILURE;
    }
    g_message("serving on %s", daemon.socket_path);
    while (sigtimedwait(&ending, NULL, &(struct timespec){TIDY_SECONDS}) < 0) {
        shelf_tidy(daemon.node.shelf);
        malloc_trim(0);
    }
    return EXIT_SUCCESS;
}
