/* Each dataset is two mounts: FUSE, and a read-only overlay of it, which is what jobs get. Python's
 * open() asks whether the file is a terminal. FUSE brings every such ioctl to the daemon, which
 * halves the speed of an epoch that is otherwise all in the kernel's memory. An overlay answers it.
 */
#include "cache/mount.h"

#include "base/error.h"
#include "base/fd.h"
#include "cache/filesystem.h"
#include "os/small_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MOUNT_FLAGS (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOATIME)

enum {
    SERVERS_MIN = FILESYSTEM_WAITERS_MAX + 8, /* The others wait only for the local disk. */
    SERVERS_MAX = 32,
};

typedef struct {
    struct fuse_session *session;
    struct fuse_buf buffer;
    pthread_t thread;
} Server;

struct Mount {
    char *path, *fuse_path;
    Filesystem *filesystem;
    struct fuse_session *session;
    unsigned server_count;
    Server servers[SERVERS_MAX];
};

/* Forcing ends the connection for every namespace that has the mount. */
static void unmount(const char *path)
{
    umount2(path, MNT_FORCE | MNT_DETACH | UMOUNT_NOFOLLOW);
    rmdir(path);
}

void mounts_clear(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unmount(path);
    }
}

/* Says that a reader got a signal, and needs no answer. No request here is given up for one, and
 * libfuse would keep one that comes after the answer until the next request, or for ever. */
static bool is_interrupt(const struct fuse_buf *request)
{
    const struct fuse_in_header *header = request->mem;
    return !(request->flags & FUSE_BUF_IS_FD) && header->opcode == FUSE_INTERRUPT;
}

/* False once the connection has ended. A thread can be cancelled only while it waits here. */
static bool serve_one(Server *server)
{
    int was;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &was);
    int size = fuse_session_receive_buf(server->session, &server->buffer);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &was);
    if (size > 0 && !is_interrupt(&server->buffer)) {
        fuse_session_process_buf(server->session, &server->buffer);
    }
    return size > 0 || size == -EINTR || size == -EAGAIN;
}

static void *serve(void *server)
{
    while (serve_one(server)) {
    }
    return NULL;
}

/* The kernel's default is 128 KiB, which takes eight requests for a block. The attributes are not
 * asked for, because a daemon that waits for itself cannot be killed. */
static void widen_read_ahead(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status) == 0) {
        g_autofree char *folder =
            g_strdup_printf("/sys/class/bdi/%u:%u", status.stx_dev_major, status.stx_dev_minor);
        small_file_set(folder, "read_ahead_kb", "1024", NULL);
    }
}

/* libfuse could mount it too, but may run other programs to do so. */
static bool connect_kernel(Mount *self, GError **error)
{
    auto_fd int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        return fail(error, ERROR_INTERNAL, "cannot open /dev/fuse (%s); load the module fuse",
                    g_strerror(errno));
    }
    g_autofree char *device = g_strdup_printf("/dev/fd/%d", fd);
    g_autofree char *options =
        g_strdup_printf("fd=%d,rootmode=%o,user_id=0,group_id=0,allow_other", fd, S_IFDIR | 0555);
    if (mount("berth", self->fuse_path, "fuse.berth", MOUNT_FLAGS, options) < 0) {
        return fail(error, ERROR_INTERNAL, "cannot mount %s: %s", self->path, g_strerror(errno));
    }
    struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){"berth-cache"});
    self->session = fuse_session_new(&arguments, &filesystem_operations,
                                     sizeof filesystem_operations, self->filesystem);
    fuse_opt_free_args(&arguments);
    if (!self->session || fuse_session_mount(self->session, device) != 0) {
        return fail(error, ERROR_INTERNAL, "libfuse cannot serve %s", self->path);
    }
    fd_steal(&fd);
    return true;
}

static bool start_servers(Mount *mount, GError **error)
{
    unsigned wanted = CLAMP(g_get_num_processors(), SERVERS_MIN, SERVERS_MAX);
    for (unsigned i = 0; i < wanted; i++) {
        mount->servers[i].session = mount->session;
    }
    /* The first request is the handshake, which sets the read-ahead. */
    serve_one(&mount->servers[0]);
    widen_read_ahead(mount->fuse_path);
    for (; mount->server_count < wanted; mount->server_count++) {
        Server *server = &mount->servers[mount->server_count];
        if ((errno = pthread_create(&server->thread, NULL, serve, server))) {
            return fail_errno(error, "cannot start a thread");
        }
    }
    return true;
}

/* On a thread of its own, which returns an errno. It waits for our own answers, so it lets go of
 * the connection first: else a daemon that was killed just now would never close it, and never die.
 */
static void *lay_overlay(void *data)
{
    const Mount *self = data;
    close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
    /* An overlay needs two layers, and the mount point is an empty one. Their names are relative,
     * since a path may have commas and colons. */
    const char *name = strrchr(self->path, '/') + 1;
    g_autofree char *options = g_strdup_printf("lowerdir=../%s.fuse:.,xino=on", name);
    bool is_laid = unshare(CLONE_FS) == 0 && chdir(self->path) == 0 &&
                   mount("berth", self->path, "overlay", MOUNT_FLAGS, options) == 0;
    if (is_laid || mount(self->fuse_path, self->path, NULL, MS_BIND, NULL) == 0) {
        return NULL;
    }
    return g_memdup2(&errno, sizeof errno);
}

static bool expose(Mount *mount, GError **error)
{
    g_autofree int *problem = g_thread_join(g_thread_new("overlay", lay_overlay, mount));
    return !problem ||
           fail(error, ERROR_INTERNAL, "cannot mount %s: %s", mount->path, g_strerror(*problem));
}

static bool make_mount_point(const char *path, GError **error)
{
    return mkdir(path, 0) == 0 || fail_errno(error, "cannot make %s", path);
}

Mount *mount_start(const char *folder, Feed *feed, GError **error)
{
    Mount *mount = g_new0(Mount, 1);
    mount->path = g_strdup_printf("%s/%.12s-%08x%08x", folder, feed_copy(feed)->digest,
                                  g_random_int(), g_random_int());
    mount->fuse_path = g_strconcat(mount->path, ".fuse", NULL);
    mount->filesystem = filesystem_new(feed, mount->fuse_path);
    if (make_mount_point(mount->path, error) && make_mount_point(mount->fuse_path, error) &&
        connect_kernel(mount, error) && start_servers(mount, error) && expose(mount, error)) {
        return mount;
    }
    mount_stop(mount);
    mount_free(mount);
    return NULL;
}

const char *mount_path(const Mount *mount)
{
    return mount->path;
}

void mount_stop(Mount *mount)
{
    unmount(mount->path);
    unmount(mount->fuse_path);
}

/* The threads have usually ended with the connection, but not if somebody else had unmounted the
 * path while a container kept its own mount. */
void mount_free(Mount *mount)
{
    for (unsigned i = 0; i < mount->server_count; i++) {
        pthread_cancel(mount->servers[i].thread);
        pthread_join(mount->servers[i].thread, NULL);
    }
    filesystem_free(mount->filesystem);
    g_clear_pointer(&mount->session, fuse_session_destroy);
    for (unsigned i = 0; i < SERVERS_MAX; i++) {
        free(mount->servers[i].buffer.mem);
    }
    g_free(mount->path);
    g_free(mount->fuse_path);
    g_free(mount);
}
