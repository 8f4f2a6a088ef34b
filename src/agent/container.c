/* The job itself can dial the launcher's socket, and hand the connection to a child so that the pid
 * comes free. So the pid is only a hint, and the process that has it now must be shown to belong to
 * the worker before root writes anything through it. */
#include "agent/container.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define OWN_NETWORK "/proc/thread-self/ns/net"

static bool is_same_file(int one_at, const char *one, int other_at, const char *other)
{
    struct stat first, second;
    return fstatat(one_at, one, &first, AT_EMPTY_PATH) == 0 &&
           fstatat(other_at, other, &second, AT_EMPTY_PATH) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The kernel puts the accepted end of a Unix connection in the namespace of the end that dialled.
 * Unlike a look-up by pid, this has no race. */
static bool open_network(int connection, Container *container, GError **error)
{
    container->network = ioctl(connection, SIOCGSKNS);
    if (container->network < 0) {
        return fail_errno(error, "cannot find the worker's network namespace");
    }
    return !is_same_file(container->network, "", AT_FDCWD, OWN_NETWORK) ||
           fail(error, ERROR_INTERNAL,
                "the worker shares the node's network, so its ports cannot be made private");
}

bool container_open_process(int connection, Container *container, GError **error)
{
    struct ucred peer = {0};
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.pid == 0) {
        return fail(error, ERROR_INTERNAL,
                    "the agent cannot see the worker's processes; give it the node's pid "
                    "namespace (hostPID)");
    }
    g_autofree char *path = g_strdup_printf("/proc/%d", peer.pid);
    container->pid = peer.pid;
    container->process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return container->process >= 0 || fail_errno(error, "cannot find the worker's launcher");
}

/* With the worker's uid in the node's user namespace, it cannot have chosen its root folder. */
static bool is_the_workers(const Container *container, uid_t uid)
{
    g_autofree char *status = container_read_about_process(container, "status");
    g_autofree char *uid_line = g_strdup_printf("\nUid:\t%u\t%u\t", uid, uid);
    return status && strstr(status, uid_line) &&
           is_same_file(container->process, "ns/net", container->network, "") &&
           is_same_file(container->process, "ns/user", AT_FDCWD, "/proc/self/ns/user");
}

static bool open_root(Container *container, uid_t uid, GError **error)
{
    if (!is_the_workers(container, uid)) {
        return fail(error, ERROR_INTERNAL,
                    "the worker's launcher has gone, or does not run as uid %u of the node", uid);
    }
    container->root = openat(container->process, "root", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (container->root < 0) {
        return fail_errno(error, "cannot open the worker's root folder");
    }
    return !is_same_file(container->root, "", AT_FDCWD, "/") ||
           fail(error, ERROR_INTERNAL, "the worker shares the node's root folder");
}

bool container_open(int connection, uid_t uid, Container *container, GError **error)
{
    Container found = CONTAINER_NONE;
    if (!open_network(connection, &found, error) ||
        !container_open_process(connection, &found, error) || !open_root(&found, uid, error)) {
        container_close(&found);
        return false;
    }
    *container = found;
    return true;
}

bool container_in_network(const Container *container, NetworkTask *task, void *data)
{
    auto_fd int home = open(OWN_NETWORK, O_RDONLY | O_CLOEXEC);
    if (home < 0 || setns(container->network, CLONE_NEWNET) < 0) {
        return false;
    }
    bool succeeded = task(data);
    if (setns(home, CLONE_NEWNET) < 0) {
        g_error("cannot return from a worker's network namespace: %s", g_strerror(errno));
    }
    return succeeded;
}

char *container_read_about_process(const Container *container, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", container->process, name);
    return file_read(path, MIB, NULL, NULL);
}

GArray *container_groups(const Container *container)
{
    GArray *groups = g_array_new(false, false, sizeof(gid_t));
    g_autofree char *status = container_read_about_process(container, "status");
    const char *line = status ? strstr(status, "\nGroups:") : NULL;
    char *next = line ? (char *)line + strlen("\nGroups:") : "";
    while (g_ascii_isdigit(next[strspn(next, " \t")])) {
        gid_t gid = g_ascii_strtoull(next, &next, 10);
        g_array_append_val(groups, gid);
    }
    return groups;
}

void container_kill(const Container *container)
{
    auto_fd int handle = openat(container->process, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    process_signal(&(Process){.fd = handle}, SIGKILL);
}

void container_close(Container *container)
{
    fd_close(&container->process);
    fd_close(&container->root);
    fd_close(&container->network);
}
