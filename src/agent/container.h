/* The agent's way into a worker's container, found through the launcher that is connected. It is
 * the same under every engine, and needs the agent to be in the node's pid namespace. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* An agent's own container may show only a part of the tree. */
#define NODE_CGROUPS "/proc/1/root/sys/fs/cgroup"

typedef struct {
    pid_t pid;
    int process; /* /proc/PID, which does not pass to the next holder of the pid. */
    int root;
    int network;
} Container;

#define CONTAINER_NONE ((Container){.process = -1, .root = -1, .network = -1})

/* Refuses a process that is not `uid`'s, or that shares the agent's network. */
bool container_open(int connection, uid_t uid, Container *container, GError **error);

/* Only its pid and process, and with no check: for a worker that has no container. */
bool container_open_process(int connection, Container *container, GError **error);

typedef bool NetworkTask(void *data);

/* Runs the task on this thread, in the container's network namespace. Failure sets errno. */
bool container_in_network(const Container *container, NetworkTask *task, void *data);

/* A file of the launcher's in /proc, or NULL. */
char *container_read_about_process(const Container *container, const char *name);

/* The launcher's supplementary groups, as gid_t. */
GArray *container_groups(const Container *container);

/* The launcher is process 1, so every other goes with it. */
void container_kill(const Container *container);

void container_close(Container *container);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Container, container_close)
