/* berthd: reads its flags, opens the server, and runs the main loop until it is told to stop. */
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/file_limit.h"
#include "base/log.h"
#include "http/fingerprint.h"
#include "http/server/server.h"
#include "server/accounts/users.h"
#include "server/backup/restore.h"
#include "server/nodes/local_agent.h"
#include "server/nodes/nodes.h"
#include "server/site/address.h"
#include "server/site/ca_bundle.h"
#include "server/site/state_folder.h"
#include "server/standby/election.h"

#include <glib-unix.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

enum {
    EXIT_USAGE = 2,
    LOCAL_AGENT_WAIT_MS = 30000,
    CLUSTER_AGENTS_WAIT_MS = 10000,
    CERTIFICATE_BYTES_MAX = 1 << 20,
    SHUTDOWN_WAIT_S = 20,
};

static const char examples[] =
    "Examples:\n"
    "  berthd --state /var/lib/berth\n"
    "  berthd --state /var/lib/berth --listen 0.0.0.0:7420 --share /data\n"
    "  berthd --state /var/lib/berth --engine kubernetes --config berthd.yaml\n"
    "  berthd --state ./trial --simulate cpus=64,memory=256G,gpus=8,gpu-model=a100,gpu-memory=32G\n"
    "\n"
    "Once it answers, berthd writes DIR/admin.env; source it to use the berth command.\n"
    "See berthd(8) for the configuration file.";

static void flags_clear(ConfigFlags *flags)
{
    g_free(flags->state);
    g_free(flags->config_file);
    g_free(flags->listen);
    g_free(flags->database);
    g_free(flags->advertise);
    g_free(flags->restore);
    g_free(flags->move_to);
    g_free(flags->engine);
    g_free(flags->simulate);
    g_strfreev(flags->shares);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConfigFlags, flags_clear)

static bool parse_flags(int argc, char **argv, ConfigFlags *flags, gboolean *version,
                        GError **error)
{
    const GOptionEntry entries[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &flags->state, "Where everything is kept", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &flags->listen, "Default 127.0.0.1:7420",
         "HOST:PORT"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &flags->config_file, "Settings, in YAML", "FILE"},
        {"database", 0, 0, G_OPTION_ARG_FILENAME, &flags->database,
         "sqlite:PATH or postgresql://HOST/NAME; by default SQLite in the state folder", "URL"},
        {"advertise", 0, 0, G_OPTION_ARG_STRING, &flags->advertise,
         "How clients reach this server, where there is a standby", "URL"},
        {"move-to", 0, 0, G_OPTION_ARG_FILENAME, &flags->move_to,
         "Copy the site to that empty database, and exit", "URL"},
        {"restore", 0, 0, G_OPTION_ARG_FILENAME, &flags->restore,
         "Make the site from a backup, and exit", "FILE"},
        {"engine", 0, 0, G_OPTION_ARG_STRING, &flags->engine,
         "What runs containers; local by default", "local|kubernetes"},
        {"share", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->shares,
         "Show this folder in every job; repeatable", "PATH"},
        {"simulate", 0, 0, G_OPTION_ARG_STRING, &flags->simulate,
         "Declare capacity that is only counted", "cpus=N,..."},
        {"version", 0, 0, G_OPTION_ARG_NONE, version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new("- the Berth server");
    g_option_context_add_main_entries(parser, entries, NULL);
    g_option_context_set_description(parser, examples);
    if (!g_option_context_parse(parser, &argc, &argv, error)) {
        return false;
    }
    if (argc > 1) {
        return fail(error, ERROR_INVALID, "unexpected argument \"%s\"", argv[1]);
    }
    return (flags->state && *flags->state) || *version ||
           fail(error, ERROR_INVALID, "give a folder to keep its state in, with --state DIR");
}

/* Before any thread starts, so that all inherit the mask. Returns where the signals arrive. */
static int prepare_process(void)
{
    umask(022);
    signal(SIGPIPE, SIG_IGN);
    file_limit_raise();
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

static void describe(const Server *server)
{
    if (server_is_single_user(server)) {
        g_warning("single-user mode: jobs run as plain processes of this account, with no limits "
                  "and no isolation, because %s",
                  engine_info(server->engine)->not_isolated_why);
    }
    if (server->config->simulation.enabled) {
        g_message("capacity is simulated: it is counted, and no hardware is behind it");
    }
    g_autofree char *certificate_file = address_certificate_file(server->config);
    g_autofree char *pem = file_read(certificate_file, CERTIFICATE_BYTES_MAX, NULL, NULL);
    g_autofree char *fingerprint = pem ? certificate_fingerprint(pem) : NULL;
    g_autofree char *url = address_url(server);
    g_message("certificate SHA-256 %s", fingerprint ? fingerprint : "unknown");
    g_message("version %s answers at %s; the first sign-in is in %s/admin.env", BERTH_VERSION, url,
              server->state->path);
    g_message("the console is at %s/", url);
    bool setup_needed = false;
    if (users_need_setup(server->readers, &setup_needed, NULL) && setup_needed) {
        g_message("nobody has a password yet; for a link that signs you in, run: "
                  ". %s/admin.env && berth console",
                  server->state->path);
    }
}

static gboolean on_ending_signal(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                                 void *loop)
{
    g_message("stopping; running jobs carry on");
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

/* An image may be half downloaded. Ending at any instant is safe, so we do not wait for it. */
static void on_shutdown_overdue(int number G_GNUC_UNUSED)
{
    _exit(EXIT_SUCCESS);
}

static LocalAgent *start_agent(Server *server, GError **error)
{
    LocalAgent *agent = local_agent_start(server, error);
    if (agent && !nodes_await(server->nodes, 1, LOCAL_AGENT_WAIT_MS)) {
        g_warning("the agent has not connected, and no job can start until it does");
    }
    return agent;
}

/* The certificate's file may hold its key as well, and the agents must not be given that. */
static bool summon_agents(Server *server, GError **error)
{
    g_autofree char *file = address_certificate_file(server->config);
    g_autofree char *pem = file_read(file, CERTIFICATE_BYTES_MAX, NULL, error);
    if (!pem) {
        return false;
    }
    g_autoptr(GString) certificates = g_string_new("");
    ca_bundle_append(certificates, pem);
    int count = engine_summon_agents(server->engine, server->config->host,
                                     http_server_port(server->http), certificates->str);
    if (!nodes_await(server->nodes, count, CLUSTER_AGENTS_WAIT_MS)) {
        g_warning("not every agent has connected; see \"berth doctor\"");
    }
    return true;
}

static bool serve(Config *config, char *const *argv, GError **error)
{
    auto_fd int signals = prepare_process();
    bool is_shared = db_is_shared(config->database);
    g_autoptr(Election) election = is_shared ? election_enter(config, argv, error) : NULL;
    if (is_shared && !(election && election_win(election, signals, error))) {
        return !*error;
    }
    g_autoptr(Server) server = server_open(config, election, error);
    if (!server) {
        return false;
    }
    bool has_nodes = engine_info(server->engine)->has_nodes;
    g_autoptr(LocalAgent) agent = has_nodes ? NULL : start_agent(server, error);
    if (!(has_nodes ? summon_agents(server, error) : agent != NULL) ||
        !address_announce(server, error)) {
        return false;
    }
    describe(server);
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
    g_unix_fd_add(signals, G_IO_IN, on_ending_signal, loop);
    g_main_loop_run(loop);
    signal(SIGALRM, on_shutdown_overdue);
    alarm(SHUTDOWN_WAIT_S);
    return true;
}

static bool run(Config *config, const ConfigFlags *flags, char *const *argv, GError **error)
{
    return flags->restore   ? site_restore(config, flags->restore, error)
           : flags->move_to ? site_move(config, flags->move_to, error)
                            : serve(config, argv, error);
}

int main(int argc, char **argv)
{
    g_auto(GStrv) given = g_strdupv(argv);
    setlocale(LC_CTYPE, "C.UTF-8");
    log_start("berthd");
    g_autoptr(GError) error = NULL;
    g_auto(ConfigFlags) flags = {0};
    gboolean version = false;
    if (!parse_flags(argc, argv, &flags, &version, &error)) {
        g_printerr("berthd: %s\nSee \"berthd --help\".\n", error->message);
        return EXIT_USAGE;
    }
    if (version) {
        g_print("berthd %s\n", BERTH_VERSION);
        return EXIT_SUCCESS;
    }
    g_autoptr(Config) config = config_load(&flags, &error);
    if (!config || !run(config, &flags, given, &error)) {
        g_printerr("berthd: %s\n", error->message);
        return config ? EXIT_FAILURE : EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}
