/* A child dies with the thread that started it, so one thread starts and stops them all. */
#include "server/registry/daemon.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "os/small_file.h"
#include "os/spawn.h"
#include "server/accounts/tokens.h"
#include "server/images/blobs.h"
#include "server/site/state_folder.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define IDLE_US (2 * G_TIME_SPAN_MINUTE)

enum {
    START_MS = 30000,
    PROBE_MS = 5,
    STOP_MS = 5000,
};

struct RegistryDaemon {
    const Server *server;
    char *folder;
    int folder_fd;
    char *socket; /* By way of `folder_fd`, since a socket's path must be short. */
    char *secret; /* Signs the state of uploads, which outlast a rest. */
    bool has_run; /* The keeper's own. */

    GMutex lock; /* Guards what follows. */
    GCond changed;
    GThread *keeper;
    Process process;
    int holds;
    gint64 idle_since_us;
    bool wanted, closing;
    GError *failure; /* Of the latest start. */
};

char *registry_daemon_program(void)
{
    return spawn_find("docker-registry");
}

/* JSON is YAML too. */
static bool write_settings(const RegistryDaemon *daemon, GError **error)
{
    json_t *storage = json_pack("{s{ss} s{s{sb}}}", "filesystem", "rootdirectory", daemon->folder,
                                "maintenance", "uploadpurging", "enabled", false);
    g_autoptr(json_t) settings =
        json_pack("{ss s{ss s{sb}} so s{ss ss ss sb}}", "version", "0.1", "log", "level", "error",
                  "accesslog", "disabled", true, "storage", storage, "http", "net", "unix", "addr",
                  daemon->socket, "secret", daemon->secret, "relativeurls", true);
    g_autofree char *text = json_encode(settings);
    return small_file_create(daemon->folder, "settings.yaml", text, error);
}

static bool answers(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

static bool start(RegistryDaemon *daemon, Process *process, GError **error)
{
    g_autofree char *program = registry_daemon_program();
    if (!program) {
        return fail(error, ERROR_CONFLICT,
                    "the server lacks the program docker-registry; ask an administrator to install "
                    "it, or use \"berth image import\"");
    }
    if ((!daemon->has_run && !blobs_withdraw_all(daemon->server, error)) ||
        !write_settings(daemon, error)) {
        return false;
    }
    daemon->has_run = true;
    unlink(daemon->socket);
    g_autofree char *settings = g_build_filename(daemon->folder, "settings.yaml", NULL);
    const Spawn spawn = {(const char *[]){program, "serve", settings, NULL},
                         .output_fd = STDERR_FILENO, .errors_fd = STDERR_FILENO};
    if (!spawn_start(&spawn, process, error)) {
        return false;
    }
    int64_t deadline_ms = clock_monotonic_ms() + START_MS;
    while (!answers(daemon->socket)) {
        if (process_wait(process, PROBE_MS) || clock_monotonic_ms() > deadline_ms) {
            return fail(error, ERROR_INTERNAL, "the registry did not start; see the server's log");
        }
    }
    return true;
}

/* It keeps nothing in memory, and is stopped only between requests. */
static void stop(Process *process)
{
    if (process->fd >= 0) {
        process_signal(process, SIGKILL);
        process_wait(process, STOP_MS);
    }
    process_close(process);
    *process = PROCESS_NONE;
}

/* Called with the lock, which it lets go meanwhile. */
static void replace_process(RegistryDaemon *daemon)
{
    Process process = daemon->process;
    daemon->process = PROCESS_NONE;
    bool wanted = daemon->wanted;
    GError *failure = NULL;
    g_mutex_unlock(&daemon->lock);
    stop(&process);
    if (wanted && !start(daemon, &process, &failure)) {
        stop(&process);
    }
    g_mutex_lock(&daemon->lock);
    g_clear_error(&daemon->failure);
    daemon->failure = failure;
    daemon->process = process;
    daemon->wanted &= !wanted;
    g_cond_broadcast(&daemon->changed);
}

static void *keep(void *data)
{
    RegistryDaemon *daemon = data;
    LOCK(&daemon->lock);
    while (!daemon->closing) {
        gint64 now_us = g_get_monotonic_time();
        bool idle = daemon->holds == 0 && now_us >= daemon->idle_since_us + IDLE_US;
        if (daemon->wanted || (idle && daemon->process.fd >= 0)) {
            replace_process(daemon);
        } else {
            g_cond_wait_until(&daemon->changed, &daemon->lock, now_us + IDLE_US / 2);
        }
    }
    stop(&daemon->process);
    return NULL;
}

RegistryDaemon *registry_daemon_new(const Server *server)
{
    RegistryDaemon *daemon = g_new0(RegistryDaemon, 1);
    daemon->server = server;
    daemon->folder = state_path(server->state, BLOBS_FOLDER);
    daemon->folder_fd = open(daemon->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    daemon->socket = g_strdup_printf("/proc/%d/fd/%d/socket", getpid(), daemon->folder_fd);
    daemon->secret = token_generate();
    daemon->process = PROCESS_NONE;
    g_mutex_init(&daemon->lock);
    g_cond_init(&daemon->changed);
    return daemon;
}

const char *registry_daemon_hold(RegistryDaemon *daemon, GError **error)
{
    LOCK(&daemon->lock);
    if (!daemon->keeper) {
        daemon->keeper = g_thread_new("registry", keep, daemon);
    }
    daemon->holds++;
    if (process_wait(&daemon->process, 0)) {
        daemon->wanted = true;
        g_cond_broadcast(&daemon->changed);
    }
    while (daemon->wanted) {
        g_cond_wait(&daemon->changed, &daemon->lock);
    }
    if (daemon->failure) {
        daemon->holds--;
        g_propagate_error(error, g_error_copy(daemon->failure));
        return NULL;
    }
    return daemon->socket;
}

void registry_daemon_release(RegistryDaemon *daemon)
{
    LOCK(&daemon->lock);
    daemon->holds--;
    daemon->idle_since_us = g_get_monotonic_time();
}

void registry_daemon_free(RegistryDaemon *daemon)
{
    g_mutex_lock(&daemon->lock);
    daemon->closing = true;
    g_cond_broadcast(&daemon->changed);
    g_mutex_unlock(&daemon->lock);
    g_clear_pointer(&daemon->keeper, g_thread_join);
    g_cond_clear(&daemon->changed);
    g_mutex_clear(&daemon->lock);
    g_clear_error(&daemon->failure);
    fd_close(&daemon->folder_fd);
    g_free(daemon->folder);
    g_free(daemon->socket);
    g_free(daemon->secret);
    g_free(daemon);
}
