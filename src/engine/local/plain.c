/* No namespace or cgroup holds a plain worker together, so its processes are found in /proc: by
 * descent from process 1, which is a subreaper, and in case that was killed, by session and by a
 * variable that they inherit. Only root can read a launcher's variables, so one whose pid was never
 * recorded is known by its command line, which names the worker's folders. */
#include "engine/local/plain.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "engine/gpu_variables.h"
#include "os/small_file.h"
#include "os/spawn.h"

#include <signal.h>
#include <string.h>

#define MARK_NAME "BERTH_WORKER_MARK"
#define COMMAND_LINE_NAME "command-line"

enum {
    END_PATIENCE_MS = 1000,
    END_RETRY_US = 2000,
};

typedef struct {
    Driver driver;
    char tag[32];
} PlainDriver;

/* What gives a worker's processes away. */
typedef struct {
    const char *mark;
    const char *command_line; /* Process 1's, a word to a line. NULL if we hold that process. */
} Traces;

static char *mark_of(const Driver *driver, const Sandbox *sandbox)
{
    return g_strdup_printf(MARK_NAME "=%s-%s", ((const PlainDriver *)driver)->tag, sandbox->name);
}

static GStrv make_environment(const char *mark)
{
    static const char *const kept[] = {"PATH=", "LANG=", "LANGUAGE=", "LC_", "TZ="};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) own = g_get_environ();
    for (char **variable = own; *variable; variable++) {
        for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
            if (g_str_has_prefix(*variable, kept[i])) {
                g_strv_builder_add(builder, *variable);
            }
        }
    }
    g_strv_builder_add(builder, mark);
    GStrv env = g_environ_setenv(g_strv_builder_end(builder), "PATH", SYSTEM_PATH, false);
    return g_environ_setenv(env, "LANG", "C.UTF-8", false);
}

static bool plain_start(Driver *driver, const ContainerSpec *spec, Sandbox *sandbox, GError **error)
{
    if (g_strcmp0(spec->image, IMAGE_HOST) != 0) {
        return fail(error, ERROR_INVALID,
                    "this server runs jobs as plain processes, which cannot use images; "
                    "leave out --image, or see `berth doctor`");
    }
    g_autofree char *command_line = g_strjoinv("\n", (char **)spec->argv);
    auto_fd int output = sandbox_open_output(sandbox, error);
    if (output < 0 || !small_file_create(sandbox->folder, COMMAND_LINE_NAME, command_line, error)) {
        return false;
    }
    g_autofree char *mark = mark_of(driver, sandbox);
    g_auto(GStrv) env = gpu_variables_set(make_environment(mark), spec, false);
    Spawn spawn = {
        .argv = (const char *const *)spec->argv,
        .env = env,
        .output_fd = output,
        .errors_fd = output,
        .subreaper = true,
        .outlives_server = true,
    };
    return spawn_start(&spawn, &sandbox->init, error);
}

static bool carries_mark(pid_t pid, const char *mark)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    size_t size = 0;
    g_autofree char *variables = file_read(path, 4 * MIB, &size, NULL);
    return variables && memmem(variables, size, mark, strlen(mark) + 1);
}

static bool has_command_line(pid_t pid, const char *command_line)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    size_t size = 0;
    g_autofree char *words = file_read(path, 4 * MIB, &size, NULL);
    for (size_t i = 0; words && i + 1 < size; i++) {
        if (!words[i]) {
            words[i] = '\n';
        }
    }
    return g_strcmp0(words, command_line) == 0;
}

static bool has_traces(pid_t pid, const Traces *traces)
{
    return carries_mark(pid, traces->mark) ||
           (traces->command_line && has_command_line(pid, traces->command_line));
}

static GArray *list_processes_since(int64_t start_ticks)
{
    GArray *processes = g_array_new(false, false, sizeof(ProcessStatus));
    g_autoptr(GDir) names = g_dir_open("/proc", 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        guint64 pid = 0;
        ProcessStatus status;
        if (g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT, &pid, NULL) &&
            process_status((pid_t)pid, &status) && !status.exited &&
            status.start_ticks >= start_ticks) {
            g_array_append_val(processes, status);
        }
    }
    return processes;
}

static bool holds_pid(const GArray *processes, pid_t pid)
{
    for (guint i = 0; i < processes->len; i++) {
        if (g_array_index(processes, ProcessStatus, i).pid == pid) {
            return true;
        }
    }
    return false;
}

static GArray *find_members(const Process *init, const Traces *traces)
{
    g_autoptr(GArray) others = list_processes_since(init->start_ticks);
    GArray *members = g_array_new(false, false, sizeof(ProcessStatus));
    for (bool first = true, grew = true; grew; first = false) {
        grew = false;
        for (guint i = others->len; i-- > 0;) {
            ProcessStatus other = g_array_index(others, ProcessStatus, i);
            if ((init->fd >= 0 && other.session == init->pid) || holds_pid(members, other.parent) ||
                (first && has_traces(other.pid, traces))) {
                g_array_append_val(members, other);
                g_array_remove_index_fast(others, i);
                grew = true;
            }
        }
    }
    return members;
}

/* Kills all but process 1, and returns how many that were. */
static int kill_members(const Process *init, const Traces *traces)
{
    g_autoptr(GArray) members = find_members(init, traces);
    int count = 0;
    for (guint i = 0; i < members->len; i++) {
        const ProcessStatus *member = &g_array_index(members, ProcessStatus, i);
        g_auto(Process) process = PROCESS_NONE;
        if (member->pid == init->pid) {
            continue;
        }
        /* One that has vanished since the listing may have left a child, so it counts. One that
         * sudo has put out of our reach does not. */
        if (!process_reopen(member->pid, member->start_ticks, &process) ||
            process_signal(&process, SIGKILL)) {
            count++;
        }
    }
    return count;
}

static bool plain_end(Driver *driver, const Sandbox *sandbox, bool *out_of_memory)
{
    *out_of_memory = false;
    g_autofree char *mark = mark_of(driver, sandbox);
    g_autofree char *command_line =
        sandbox->init.fd < 0 ? small_file_read(sandbox->folder, COMMAND_LINE_NAME) : NULL;
    const Traces traces = {mark, command_line};
    int64_t deadline_ms = clock_monotonic_ms() + END_PATIENCE_MS;
    /* Process 1 dies last, so that orphans keep falling to it, where they can be found. */
    process_signal(&sandbox->init, SIGSTOP);
    while (kill_members(&sandbox->init, &traces) > 0) {
        if (clock_monotonic_ms() > deadline_ms) {
            return false;
        }
        g_usleep(END_RETRY_US);
    }
    process_signal(&sandbox->init, SIGKILL);
    return process_wait(&sandbox->init, END_PATIENCE_MS);
}

Driver *plain_driver_new(const char *tag)
{
    PlainDriver *plain = g_new0(PlainDriver, 1);
    plain->driver = (Driver){.start = plain_start, .end = plain_end};
    g_strlcpy(plain->tag, tag, sizeof plain->tag);
    return &plain->driver;
}
