/* The promises of engine.h, on plain processes, which need no root. A shell is process 1. */
#include "../scratch.h"
#include "base/error.h"
#include "base/file.h"
#include "engine/local/local.h"
#include "os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_US (60 * G_USEC_PER_SEC)
#define FOREVER_MS (3600 * 1000)

/* note NAME PID: publishes a pid in one step. */
#define PRELUDE "cd \"$0\"; note() { echo $2 > $1.new; mv $1.new $1; }; "
#define IDLE "while :; do sleep 1000 & wait; done"

static const WorkerId worker = {.job = 1, .attempt = 1};

typedef struct {
    Scratch *scratch;
    Engine *engine;
    GAsyncQueue *events; /* Of text. */
} Fixture;

static void on_event(const ContainerEvent *event, void *events)
{
    const char *kind = event->kind == CONTAINER_STARTED ? "started" : "ended";
    g_async_queue_push(events, g_strjoin(": ", kind, event->failure, NULL));
}

/* Returns how many containers it adopted. */
static guint open_engine(Fixture *fixture)
{
    LocalEngineOptions options = {fixture->scratch, fixture->scratch, .runtime = "none"};
    fixture->engine = local_engine_open(&options, NULL);
    g_autoptr(GArray) adopted = engine_watch(fixture->engine, on_event, fixture->events);
    return adopted->len;
}

static void set_up(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    fixture->scratch = scratch_new();
    fixture->events = g_async_queue_new_full(g_free);
    g_assert_cmpuint(open_engine(fixture), ==, 0);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    engine_close(fixture->engine);
    g_assert_cmpint(g_async_queue_length(fixture->events), ==, 0);
    g_async_queue_unref(fixture->events);
    scratch_free(fixture->scratch);
}

static void expect(const Fixture *fixture, const char *event)
{
    g_autofree char *next = g_async_queue_timeout_pop(fixture->events, PATIENCE_US);
    g_assert_cmpstr(next, ==, event);
}

static void start(const Fixture *fixture, const char *script)
{
    char *argv[] = {"/bin/sh", "-c", (char *)script, fixture->scratch, NULL};
    engine_start(fixture->engine, &(ContainerSpec){worker, .image = IMAGE_HOST, .argv = argv});
}

static Process await_noted(const Fixture *fixture, const char *name)
{
    for (int64_t end = g_get_monotonic_time() + PATIENCE_US;
         !scratch_has(fixture->scratch, name);) {
        g_assert_cmpint(g_get_monotonic_time(), <, end);
        g_usleep(1000);
    }
    g_autofree char *path = scratch_path(fixture->scratch, name);
    g_autofree char *pid = file_read(path, 100, NULL, NULL);
    Process process = PROCESS_NONE;
    g_assert_true(process_open((pid_t)g_ascii_strtoll(pid, NULL, 10), &process));
    return process;
}

static void test_repeated_calls_do_nothing(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    start(fixture, PRELUDE "echo run >> runs");
    start(fixture, PRELUDE "echo run >> runs");
    expect(fixture, "started");
    expect(fixture, "ended");
    start(fixture, PRELUDE "echo run >> runs");
    engine_stop(fixture->engine, worker, 0);
    engine_remove(fixture->engine, worker);
    engine_remove(fixture->engine, worker);
    scratch_expect(fixture->scratch, "runs", "run\n");
}

static void test_a_child_inherits_nothing(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    start(fixture, PRELUDE "echo \"$SERVER_SECRET\" > secret; test -e /proc/$$/fd/99 && : > leak; "
                           "exec grep -E '^Sig(Blk|Ign)' /proc/self/status > signals");
    expect(fixture, "started");
    expect(fixture, "ended");
    scratch_expect(fixture->scratch, "secret", "\n");
    scratch_expect(fixture->scratch, "leak", NULL);
    scratch_expect(fixture->scratch, "signals",
                   "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

static void test_a_failed_start_ends_once(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    char *argv[] = {"/no/launcher", NULL};
    engine_start(fixture->engine, &(ContainerSpec){worker, .image = IMAGE_HOST, .argv = argv});
    expect(fixture, "ended: cannot run /no/launcher: No such file or directory");
}

static void test_a_stop_may_come_first(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    engine_stop(fixture->engine, worker, FOREVER_MS);
    start(fixture, PRELUDE ": > ran");
    expect(fixture, "ended");
    g_assert_false(scratch_has(fixture->scratch, "ran"));
}

static void test_sigterm_waits_for_its_handler(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    start(fixture,
          PRELUDE "until test -e go; do :; done; trap 'echo bye > last; exit' TERM; " IDLE);
    expect(fixture, "started");
    engine_stop(fixture->engine, worker, FOREVER_MS);
    scratch_write(fixture->scratch, "go", "");
    expect(fixture, "ended");
    scratch_expect(fixture->scratch, "last", "bye\n");
}

static void test_a_shorter_grace_kills_all(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    start(fixture, PRELUDE "trap 'note warned $$' TERM; "
                           "(env -i setsid sleep 1000 & note stray $!); " IDLE);
    expect(fixture, "started");
    g_auto(Process) stray = await_noted(fixture, "stray");
    engine_stop(fixture->engine, worker, FOREVER_MS);
    g_auto(Process) init = await_noted(fixture, "warned");
    engine_stop(fixture->engine, worker, 0);
    expect(fixture, "ended");
    g_assert_true(process_wait(&stray, 0));
    g_assert_true(process_wait(&init, 0));
}

static void test_orphans_die_with_process_1(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    start(fixture, PRELUDE "(setsid sleep 1000 & note marked $!); "
                           "(env -i sleep 1000 & note in-session $!); note init $$; " IDLE);
    expect(fixture, "started");
    g_auto(Process) marked = await_noted(fixture, "marked");
    g_auto(Process) in_session = await_noted(fixture, "in-session");
    g_auto(Process) init = await_noted(fixture, "init");
    process_signal(&init, SIGKILL);
    expect(fixture, "ended");
    g_assert_true(process_wait(&marked, 0));
    g_assert_true(process_wait(&in_session, 0));
}

/* Leaves a worker running, with no engine. */
static Process abandon_worker(Fixture *fixture, const char *script)
{
    start(fixture, script);
    expect(fixture, "started");
    Process init = await_noted(fixture, "init");
    engine_close(fixture->engine);
    return init;
}

static void test_the_next_server_adopts(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_auto(Process) init = abandon_worker(fixture, PRELUDE "note init $$; exec sleep 1000");
    g_assert_cmpuint(open_engine(fixture), ==, 1);
    expect(fixture, "started");
    engine_close(fixture->engine);

    process_signal(&init, SIGKILL);
    g_assert_true(process_wait(&init, FOREVER_MS));
    g_assert_cmpuint(open_engine(fixture), ==, 1);
    expect(fixture, "ended");
    engine_remove(fixture->engine, worker);
    engine_close(fixture->engine);
    g_assert_cmpuint(open_engine(fixture), ==, 0);
}

static void expect_half_made_to_be_cleared(Fixture *fixture, const char *script)
{
    g_auto(Process) init = abandon_worker(fixture, script);
    g_autofree char *record = scratch_path(fixture->scratch, "containers/1-1-0/started.json");
    g_assert_no_errno(unlink(record));
    g_assert_cmpuint(open_engine(fixture), ==, 0);
    g_assert_true(process_wait(&init, 0));
    g_assert_false(scratch_has(fixture->scratch, "containers/1-1-0"));
}

static void test_half_made_is_cleared(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    expect_half_made_to_be_cleared(fixture, PRELUDE "note init $$; exec sleep 1000");
}

/* To a server that is not root, every launcher is like this. */
static void test_half_made_may_hide_its_variables(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    scratch_write(fixture->scratch, "hide",
                  "[ -z \"$BERTH_WORKER_MARK\" ] || exec env -i /bin/sh -c '. $0/hide' $0; " PRELUDE
                  "note init $$; " IDLE);
    expect_half_made_to_be_cleared(fixture, ". $0/hide");
}

/* The records name this very process, which would be killed if it were taken for the worker. */
static void test_a_reused_pid_is_not_adopted(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    ProcessStatus self = {0};
    g_assert_true(process_status(getpid(), &self));
    g_autofree char *boot = process_boot_id();
    const struct {
        const char *boot;
        json_int_t start_ticks;
    } cases[] = {{boot, self.start_ticks - 1}, {"an earlier boot", self.start_ticks}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        engine_close(fixture->engine);
        g_autoptr(json_t) record = json_pack("{s:s, s:i, s:I}", "boot", cases[i].boot, "pid",
                                             self.pid, "start_ticks", cases[i].start_ticks);
        g_autofree char *text = json_encode(record);
        scratch_write(fixture->scratch, "containers/1-1-0/started.json", text);
        g_assert_cmpuint(open_engine(fixture), ==, 1);
        expect(fixture, "ended");
    }
}

static void test_images_are_refused(Fixture *fixture, G_GNUC_UNUSED const void *data)
{
    g_assert_false(engine_info(fixture->engine)->isolated);
    g_autoptr(GError) error = NULL;
    g_assert_false(engine_import(fixture->engine, &(ImageManifest){0}, &(ImageInfo){0}, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
    g_assert_true(g_str_has_suffix(error->message, engine_info(fixture->engine)->not_isolated_why));
}

/* Gives this process all that berthd has and its children must not. */
static void behave_like_a_server(void)
{
    g_setenv("SERVER_SECRET", "hidden", true);
    signal(SIGPIPE, SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    dup2(STDERR_FILENO, 99);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        void (*run)(Fixture *fixture, const void *data);
    } tests[] = {
        {"/lifecycle/idempotent", test_repeated_calls_do_nothing},
        {"/lifecycle/clean-child", test_a_child_inherits_nothing},
        {"/lifecycle/failed-start", test_a_failed_start_ends_once},
        {"/lifecycle/stop-first", test_a_stop_may_come_first},
        {"/lifecycle/early-sigterm", test_sigterm_waits_for_its_handler},
        {"/lifecycle/shorter-grace", test_a_shorter_grace_kills_all},
        {"/lifecycle/orphans", test_orphans_die_with_process_1},
        {"/lifecycle/adoption", test_the_next_server_adopts},
        {"/lifecycle/half-made", test_half_made_is_cleared},
        {"/lifecycle/half-made-hidden", test_half_made_may_hide_its_variables},
        {"/lifecycle/reused-pid", test_a_reused_pid_is_not_adopted},
        {"/lifecycle/images", test_images_are_refused},
    };
    g_test_init(&argc, &argv, NULL);
    behave_like_a_server();
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_test_add(tests[i].path, Fixture, NULL, set_up, tests[i].run, tear_down);
    }
    return g_test_run();
}
