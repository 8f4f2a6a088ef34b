#include "server/site/state_folder.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *const subfolders[] = {"database", "engine",    "homes",   "keys", "logs",
                                         "node",     "snapshots", "uploads", "work", "site"};

/* A POSIX lock, because a child that is between fork and exec does not inherit one. */
static bool take_lock(StateFolder *state, GError **error)
{
    g_autofree char *path = state_path(state, "lock");
    state->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (state->lock_fd < 0) {
        return fail_errno(error, "cannot use %s as the state folder", state->path);
    }
    /* A server that was just killed takes a moment to die. */
    for (int tries = 0; tries < 100; tries++) {
        if (lockf(state->lock_fd, F_TLOCK, 0) == 0) {
            return true;
        }
        g_usleep(20000);
    }
    return fail(error, ERROR_CONFLICT,
                "another berthd is using %s; stop it, or give another --state", state->path);
}

static bool lay_out(const StateFolder *state, GError **error)
{
    g_autofree char *broken_uploads = state_path(state, "uploads");
    if (!tree_remove(broken_uploads, error)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(subfolders); i++) {
        g_autofree char *path = state_path(state, "%s", subfolders[i]);
        if (!folder_make(path, 0700, error)) {
            return false;
        }
    }
    return folder_sync(state->path, error);
}

StateFolder *state_folder_open(const Config *config, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(config->state);
    if (!folder_make(parent, 0755, error) || !folder_make(config->state, 0700, error)) {
        return NULL;
    }
    char real[PATH_MAX];
    if (!realpath(config->state, real)) {
        error_set_errno(error, "cannot use %s as the state folder", config->state);
        return NULL;
    }
    g_autoptr(StateFolder) state = g_new0(StateFolder, 1);
    *state = (StateFolder){.path = g_strdup(real), .lock_fd = -1};
    for (char **share = config->shares; *share; share++) {
        if (path_is_within(*share, real)) {
            error_set(error, ERROR_INVALID, "cannot share %s: it is in the state folder", *share);
            return NULL;
        }
    }
    return take_lock(state, error) && lay_out(state, error) ? g_steal_pointer(&state) : NULL;
}

char *state_path(const StateFolder *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *relative = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_build_filename(state->path, relative, NULL);
}

int64_t state_free_bytes(const StateFolder *state)
{
    struct statvfs disk;
    return statvfs(state->path, &disk) == 0 ? (int64_t)(disk.f_bavail * disk.f_frsize) : -1;
}

void state_folder_close(StateFolder *state)
{
    fd_close(&state->lock_fd);
    g_free(state->path);
    g_free(state);
}
