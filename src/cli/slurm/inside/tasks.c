/* Runs one step's tasks on one node, by an order that comes on the standard input. When they have
 * ended, or the line is cut, it kills whatever is left of them and exits. */
#include "base/clock.h"
#include "base/file.h"
#include "base/file_limit.h"
#include "base/units.h"
#include "cli/slurm/child.h"
#include "cli/slurm/inside/batch.h"
#include "cli/slurm/inside/task.h"
#include "cli/slurm/inside/verbs.h"
#include "slurm/environment.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    /* What a task that never reads may be behind, before it holds the others' input back. */
    UNREAD_BYTES_MAX = 16 << 20,
    GATHER_EXITS_MS = 100,
    KILL_ROUNDS_MAX = 500,
    KILL_PAUSE_US = 10000,
};

typedef struct {
    Line *line;
    json_t *order;
    GPtrArray *tasks;
    bool owes_taken;
    int64_t tell_exits_ms; /* On the monotonic clock, or 0. */
} Node;

/* False if the line is cut first. */
static bool await_message(Line *line, Message *message)
{
    while (!line_take(line, message)) {
        g_auto(Waits) waits = waits_new();
        if (line_is_cut(line)) {
            return false;
        }
        line_watch(line, &waits, true);
        waits_run(&waits);
        line_receive(line, &waits);
        waits_take_signal();
    }
    return true;
}

/* The conductor hangs up first. A launcher that is stopping goes with its last process, whatever it
 * still has to pass on. */
static void take_leave(Line *line)
{
    line_send(line, SAY_END, "", 0);
    while (await_message(line, &(Message){0})) {
    }
}

static GStrv list_variables(const json_t *order)
{
    const json_t *tasks = json_object_get(order, "tasks");
    g_autoptr(GString) ids = g_string_new("");
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        g_string_append_printf(ids, "%s%" PRId64, i ? "," : "",
                               json_get_integer(json_array_get(tasks, i), "task"));
    }
    g_auto(GStrv) own = g_get_environ();
    g_autofree char *here = g_get_current_dir();
    int64_t gpus = json_get_integer(order, "gpu_count");
    GStrv variables = words_from_json(json_object_get(order, "environment"));
    variables = slurm_environment_localise(variables, own, json_get_text(order, "node"));
    variables = g_environ_setenv(variables, "PWD", here, true);
    variables = g_environ_setenv(variables, "SLURM_GTIDS", ids->str, true);
    variables =
        slurm_environment_set_number(variables, "SLURM_NODEID", json_get_integer(order, "node_id"));
    variables = slurm_environment_set_number(variables, "SLURM_CPUS_ON_NODE",
                                             json_get_integer(order, "cpus"));
    return gpus ? slurm_environment_set_number(variables, "SLURM_GPUS_ON_NODE", gpus)
                : g_environ_unsetenv(variables, "SLURM_GPUS_ON_NODE");
}

static void start_tasks(const Node *node)
{
    g_auto(GStrv) common = list_variables(node->order);
    for (guint i = 0; i < node->tasks->len; i++) {
        const json_t *own = json_array_get(json_object_get(node->order, "tasks"), i);
        g_auto(GStrv) variables =
            slurm_environment_show_gpus(g_strdupv(common), json_get_integer(own, "gpus"),
                                        json_get_bool(node->order, "isolated"), "SLURM_STEP_GPUS");
        variables = slurm_environment_set_number(variables, "SLURM_LOCALID", i);
        variables =
            slurm_environment_set_number(variables, "SLURM_PROCID", json_get_integer(own, "task"));
        task_start(node->tasks->pdata[i], variables);
    }
}

static void fail_all(const Node *node, const GError *error)
{
    const json_t *tasks = json_object_get(node->order, "tasks");
    g_autofree char *line = g_strdup_printf("slurmstepd: error: %s\n", error->message);
    json_t *exits = json_array();
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        json_t *id = json_object_get(json_array_get(tasks, i), "task");
        json_array_append_new(exits, json_pack("{sO si}", "task", id, "code", 1));
    }
    line_send(node->line, SAY_ERRORS, line, strlen(line));
    line_send_json(node->line, SAY_EXITS, exits);
}

/* All files are opened before any task starts, since several may truncate the same one. */
static bool prepare(const Node *node, GError **error)
{
    const json_t *tasks = json_object_get(node->order, "tasks");
    g_autofree char *directory = bytes_from_json(json_object_get(node->order, "directory"));
    g_autofree char *complaint = enter_directory(directory);
    if (complaint) {
        line_send(node->line, SAY_ERRORS, complaint, strlen(complaint));
    }
    umask(json_get_integer(node->order, "umask"));
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        Task *task = task_new(node->order, json_array_get(tasks, i), node->line, error);
        if (!task) {
            return false;
        }
        g_ptr_array_add(node->tasks, task);
    }
    return true;
}

static void hear(Node *node, Message message)
{
    bool is_input = message.kind == SAY_INPUT;
    g_autoptr(GBytes) input = is_input ? g_bytes_new(message.bytes, message.size) : NULL;
    g_autoptr(json_t) json = is_input ? NULL : message_json(message);
    node->owes_taken |= is_input;
    for (guint i = 0; i < node->tasks->len; i++) {
        if (is_input) {
            task_feed(node->tasks->pdata[i], input);
        } else if (message.kind == SAY_WINDOW) {
            task_resize(node->tasks->pdata[i], json);
        } else if (message.kind == SAY_SIGNAL) {
            task_signal(node->tasks->pdata[i], slurm_signal_from_json(json));
        }
    }
}

static void hear_all(Node *node)
{
    for (Message message; line_take(node->line, &message);) {
        hear(node, message);
    }
}

static void reap(Node *node)
{
    int status = 0;
    while (waits_take_signal()) {
    }
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (guint i = 0; i < node->tasks->len; i++) {
            task_note_exit(node->tasks->pdata[i], pid, status);
        }
        node->tell_exits_ms = node->tell_exits_ms ?: clock_monotonic_ms() + GATHER_EXITS_MS;
    }
}

static void tell_exits(Node *node)
{
    g_autoptr(json_t) exits = json_array();
    for (guint i = 0; i < node->tasks->len; i++) {
        json_array_append_new(exits, task_take_exit(node->tasks->pdata[i]));
    }
    if (json_array_size(exits)) {
        line_send_json(node->line, SAY_EXITS, g_steal_pointer(&exits));
    }
    node->tell_exits_ms = 0;
}

static void take_turn(Node *node)
{
    g_auto(Waits) waits = waits_new();
    size_t most_unread = 0;
    for (guint i = 0; i < node->tasks->len; i++) {
        most_unread = MAX(most_unread, task_unread_input(node->tasks->pdata[i]));
    }
    if (node->owes_taken && most_unread < UNREAD_BYTES_MAX) {
        node->owes_taken = false;
        line_send(node->line, SAY_TAKEN, "", 0);
    }
    line_watch(node->line, &waits, true);
    for (guint i = 0; i < node->tasks->len; i++) {
        task_watch(node->tasks->pdata[i], &waits,
                   line_backlog(node->line) < LINE_BACKLOG_BYTES_MAX);
    }
    waits_until(&waits, node->tell_exits_ms);
    waits_run(&waits);

    line_receive(node->line, &waits);
    hear_all(node);
    for (guint i = 0; i < node->tasks->len; i++) {
        task_pump(node->tasks->pdata[i], &waits);
    }
    reap(node);
    if (node->tell_exits_ms && clock_monotonic_ms() >= node->tell_exits_ms) {
        tell_exits(node);
    }
}

static bool has_running_task(const Node *node)
{
    bool any = false;
    for (guint i = 0; i < node->tasks->len; i++) {
        any |= !task_has_ended(node->tasks->pdata[i]);
    }
    return any;
}

/* Orphans become our children, so each round reaches the next generation of those that have left
 * their task's process group. */
static void kill_the_rest(Node *node)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", (int)getpid());
    for (guint i = 0; i < node->tasks->len; i++) {
        task_signal(node->tasks->pdata[i], SIGKILL);
    }
    for (int round = 0; round < KILL_ROUNDS_MAX; round++) {
        reap(node);
        g_autofree char *text = file_read(path, MIB, NULL, NULL);
        g_auto(GStrv) children = g_strsplit(text ? g_strstrip(text) : "", " ", -1);
        if (!*children) {
            return;
        }
        for (char **child = children; *child; child++) {
            kill((pid_t)g_ascii_strtoll(*child, NULL, 10), SIGKILL);
        }
        g_usleep(KILL_PAUSE_US);
    }
}

/* SIGTERM is a stop's, which the tasks have had too. */
static bool run(Cli *cli G_GNUC_UNUSED, GError **error)
{
    if (!waits_catch((int[]){SIGCHLD, SIGTERM, 0}, error)) {
        return false;
    }
    g_autoptr(Line) line = line_new(STDIN_FILENO, dup(STDOUT_FILENO), false);
    Message first;
    g_autoptr(json_t) order = await_message(line, &first) ? message_json(first) : NULL;
    g_autoptr(GPtrArray) tasks = g_ptr_array_new_with_free_func((GDestroyNotify)task_free);
    g_autoptr(GError) problem = NULL;
    Node node = {line, order, tasks};
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    file_limit_raise();
    if (order && prepare(&node, &problem)) {
        start_tasks(&node);
        node.tell_exits_ms = clock_monotonic_ms() + GATHER_EXITS_MS;
        for (hear_all(&node); has_running_task(&node) && !line_is_cut(line);) {
            take_turn(&node);
        }
        kill_the_rest(&node);
        tell_exits(&node);
    } else if (problem) {
        fail_all(&node, problem);
    }
    g_ptr_array_set_size(tasks, 0);
    take_leave(line);
    return true;
}

const Command tasks_command = {
    .name = "tasks",
    .summary = "Run a step's tasks on this node",
    .run = run,
    .hidden = true,
};
