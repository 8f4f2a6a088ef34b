/* Only a process can make a namespace, and only one outside it can give it more than one id. So a
 * child makes it and waits, while we write its maps. */
#include "os/user_namespace.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/securebits.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* systemd keeps this range for files of foreign images, so no person has an id in it. All
     * namespaces share it: they have no file system and no processes in common. */
    FOREIGN_ID_FIRST = 0x7ffe0000,
    FOREIGN_ID_COUNT = 65535,
};

/* The namespace belongs to the effective uid. Root's capabilities are kept, since a machine may
 * allow no namespaces without them. glibc's setresuid() is not safe after a fork. */
G_GNUC_NORETURN static void make_and_wait(uid_t uid, int parent)
{
    bool made = prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
                syscall(SYS_setresuid, -1, uid, -1) == 0 && unshare(CLONE_NEWUSER) == 0;
    int problem = made ? 0 : errno;
    _exit(write(parent, &problem, sizeof problem) < 0 || read(parent, &problem, 1) < 0);
}

static bool write_map(pid_t child, const char *name, unsigned own_id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", child, name);
    g_autofree char *map =
        g_strdup_printf("0 %u 1\n1 %d %d\n", own_id, FOREIGN_ID_FIRST + 1, FOREIGN_ID_COUNT);
    auto_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, map, strlen(map));
}

static int take_from(pid_t child, int socket, uid_t uid, gid_t gid)
{
    int problem = ECHILD;
    if (read(socket, &problem, sizeof problem) < 0 || problem) {
        errno = problem;
        return -1;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/user", child);
    return write_map(child, "uid_map", uid) && write_map(child, "gid_map", gid)
               ? open(path, O_RDONLY | O_CLOEXEC)
               : -1;
}

int user_namespace_new(uid_t uid, gid_t gid, GError **error)
{
    int ends[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    auto_fd int ours = ends[0];
    if (child == 0) {
        close(ours);
        make_and_wait(uid, ends[1]);
    }
    fd_close(&ends[1]);
    int namespace = child < 0 ? -1 : take_from(child, ours, uid, gid);
    if (namespace < 0) {
        error_set_errno(error, "cannot make a user namespace (is user.max_user_namespaces 0?)");
    }
    if (child > 0) {
        shutdown(ours, SHUT_WR);
        waitpid(child, NULL, 0);
    }
    return namespace;
}
