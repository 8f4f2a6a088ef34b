#include "launcher/descendants.h"

#include "base/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KILL_AGAIN_NS = 50 * 1000 * 1000
};

typedef struct {
    pid_t pid, parent;
} Process;

typedef struct {
    Process *items;
    size_t count, capacity;
} ProcessList;

/* 0 if the process has gone. */
static pid_t parent_of(pid_t pid)
{
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, line, sizeof line - 1);
    line[count > 0 ? count : 0] = '\0';
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *after_name = strrchr(line, ')');
    size_t gap = strlen(") S ");
    return after_name && strlen(after_name) > gap ? (pid_t)strtol(after_name + gap, NULL, 10) : 0;
}

static bool append(ProcessList *list, Process process)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 256;
        Process *grown = reallocarray(list->items, capacity, sizeof *grown);
        if (!grown) {
            return false;
        }
        list->items = grown;
        list->capacity = capacity;
    }
    list->items[list->count++] = process;
    return true;
}

static ProcessList list_processes(void)
{
    ProcessList list = {0};
    DIR *entries = opendir("/proc");
    if (!entries) {
        return list;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && !append(&list, (Process){pid, parent_of(pid)})) {
            break;
        }
    }
    closedir(entries);
    return list;
}

/* Moves the children of `parent` that lie after the first `found` up to join those. */
static size_t gather_children(ProcessList *list, size_t found, pid_t parent)
{
    for (size_t i = found; i < list->count; i++) {
        if (list->items[i].parent == parent) {
            Process child = list->items[i];
            list->items[i] = list->items[found];
            list->items[found++] = child;
        }
    }
    return found;
}

static ProcessList list_descendants(pid_t top)
{
    ProcessList list = list_processes();
    size_t found = gather_children(&list, 0, top);
    for (size_t i = 0; i < found; i++) {
        found = gather_children(&list, found, list.items[i].pid);
    }
    list.count = found;
    return list;
}

bool descendants_signal(int number)
{
    /* Process 1 of a container has the kernel do it, which leaves no race with fork(). */
    if (getpid() == 1) {
        return kill(-1, number) == 0;
    }
    ProcessList list = list_descendants(getpid());
    bool reached = false;
    for (size_t i = 0; i < list.count; i++) {
        reached |= kill(list.items[i].pid, number) == 0;
    }
    free(list.items);
    return reached;
}

static bool has_handler(pid_t pid, int number)
{
    static const char label[] = "SigCgt:";
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    if (!status) {
        return false;
    }
    unsigned long long caught = 0;
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, label, strlen(label)) == 0) {
            caught = strtoull(line + strlen(label), NULL, 16);
        }
    }
    fclose(status);
    return caught >> (number - 1) & 1;
}

static bool signal_if_handled(pid_t pid, int number)
{
    return has_handler(pid, number) && kill(pid, number) == 0;
}

void descendants_warn(pid_t top, int number)
{
    ProcessList list = list_descendants(top);
    bool reached = signal_if_handled(top, number);
    for (size_t i = 0; i < list.count; i++) {
        reached |= signal_if_handled(list.items[i].pid, number);
    }
    free(list.items);
    if (!reached) {
        kill(-top, number);
    }
}

static bool reap_and_see_if_any_is_left(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    return reaped == 0;
}

/* Repeats, for those that were born during the last round. It gives up on processes that are not
 * ours to kill, such as one started through sudo. */
void descendants_kill(void)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    while (reap_and_see_if_any_is_left() && descendants_signal(SIGKILL)) {
        sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = KILL_AGAIN_NS});
    }
}
