#include "base/fd.h"
#include "node.h"
#include "wire/session.h"
#include "wire/status.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define AWAIT(file) "while [ ! -e " file " ]; do sleep 0.01; done; "

typedef struct {
    Pair pair;
    Link *link;
    GThread *thread;
    GString *output, *errors;
    json_t *verdict;
} Session;

static void assert_contains(const char *text, const char *part)
{
    g_assert_cmpstr(strstr(text, part) ? part : text, ==, part);
}

static bool is_alive(const char *pid)
{
    return kill((pid_t)g_ascii_strtoll(pid, NULL, 10), 0) == 0;
}

static void test_the_command_starts_afresh(Node *node)
{
    node_run(node, "echo $FROM_IMAGE $OVERRIDDEN; cat; cat /proc/self/oom_score_adj >&2; "
                   "grep SigBlk /proc/self/status; ls /proc/self/fd | wc -l; "
                   "[ . -ef \"$PWD\" ] && exit 3");
    g_autoptr(json_t) finished = node_finish(node);
    g_assert_cmpstr(node->log->str, ==, "kept new=er\n1000\nSigBlk:\t0000000000000000\n4\n");
    g_assert_cmpint(json_get_integer(finished, "exit_code"), ==, 3);
    g_assert_cmpint(json_get_integer(finished, "started_at"), >, 0);
    g_assert_null(json_object_get(finished, "signal"));
}

static void test_a_failure_to_start_is_explained(Node *node)
{
    static const struct {
        const char *command, *failure;
        int exit_code;
        const char *hint;
    } cases[] = {
        {"no-such-program", "not_found", 127, "command not found"},
        {"plain", "not_found", 127, "write ./plain"},
        {"./absent", "not_found", 127, "no such file"},
        {"./stranded", "not_found", 127, "for /no/such/shell, which"},
        {"./windows", "not_found", 127, "CRLF"},
        {"./plain", "not_executable", 126, "chmod +x"},
        {"./bare", "not_executable", 126, "no #! line"},
        {"./marked", "not_executable", 126, "byte order mark"},
        {"/usr", "not_executable", 126, "folder"},
    };
    node_write(node, "plain", "#!/bin/sh\n", 0644);
    node_write(node, "stranded", "#! /no/such/shell -e\n", 0755);
    node_write(node, "windows", "#!/usr/bin/env sh\r\n", 0755);
    node_write(node, "marked", "\xEF\xBB\xBF#!/bin/sh\n", 0755);
    node_write(node, "bare", "echo hello\n", 0755);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        node_launch(node);
        node_start(node, json_pack("[s]", cases[i].command));
        g_autoptr(json_t) finished = node_finish(node);
        g_assert_cmpstr(json_get_text(finished, "failure"), ==, cases[i].failure);
        g_assert_cmpint(json_get_integer(finished, "exit_code"), ==, cases[i].exit_code);
        assert_contains(json_get_text(finished, "message"), cases[i].hint);
        node_send(node, "forget", NULL);
    }
}

static void test_a_missing_working_directory_is_named(Node *node)
{
    node_launch(node);
    node_send(node, "start", json_pack("{s:[s], s:s}", "command", "/bin/true", "cwd", "/no/such"));
    g_autoptr(json_t) finished = node_finish(node);
    g_assert_cmpstr(json_get_text(finished, "failure"), ==, "no_workdir");
    assert_contains(json_get_text(finished, "message"), "/no/such");
}

static void test_what_the_command_leaves_is_killed(Node *node)
{
    node_run(node, "(setsid sleep 1000 & echo $!); kill -USR1 $$");
    g_autoptr(json_t) finished = node_finish(node);
    g_assert_cmpint(json_get_integer(finished, "signal"), ==, SIGUSR1);
    g_assert_false(is_alive(node->log->str));
}

static void test_sigterm_waits_for_every_descendant(Node *node)
{
    node_write(node, "saver",
               "trap '" AWAIT("go") "echo saved; exit' TERM; echo up; " AWAIT("never"), 0644);
    node_run(node, "(setsid sh saver &); exec sleep 1000");
    node_await_output(node, "up\n");
    kill(node->launcher, SIGTERM);

    auto_fd int spool = open(json_get_text(node->prepared, "spool"), O_RDONLY | O_CLOEXEC);
    while (status_read(spool).signal != SIGTERM) {
        g_thread_yield();
    }
    node_write(node, "go", "", 0644);
    json_decref(node_finish(node));
    assert_contains(node->log->str, "saved\n");
}

static void test_sigterm_before_the_start_just_exits(Node *node)
{
    node_launch(node);
    kill(node->launcher, SIGTERM);
    g_autoptr(json_t) finished = node_finish(node);
    g_assert_null(json_object_get(finished, "started_at"));
    g_assert_null(json_object_get(finished, "exit_code"));
}

static void test_a_worker_that_is_given_up_ends_itself(Node *node)
{
    node_run(node, "echo $$; exec sleep 1000");
    node_await_output(node, "\n");
    node_send(node, "forget", NULL);
    node_await_launcher_exit(node);
    g_assert_cmpint(kill((pid_t)g_ascii_strtoll(node->log->str, NULL, 10), 0), ==, -1);
}

/* A limit on the size of the launcher's files stands in for the disk. */
static void test_a_full_disk_costs_only_output(Node *node)
{
    node_launch(node);
    g_assert_no_errno(prlimit(node->launcher, RLIMIT_FSIZE, &(struct rlimit){4096, 4096}, NULL));
    node_start(node, json_pack("[s, s, s]", "sh", "-c", "head -c 1000000 /dev/zero; exit 5"));
    g_autoptr(json_t) finished = node_finish(node);
    g_assert_cmpint(json_get_integer(finished, "exit_code"), ==, 5);
    g_assert_cmpint(node->log->len, <, node->log_end);
}

static int open_channel(json_t *request, void *link, GError **error)
{
    json_object_set_new(request, "type", json_string("exec"));
    json_object_set_new(request, "worker", json_string("1-1-0"));
    return link_open_channel(link, json_incref(request), error);
}

static void *serve(void *data)
{
    Session *session = data;
    session_serve(session->pair.server, open_channel, (SessionGuard){.fd = -1}, session->link);
    return NULL;
}

static Session *session_send_request(const Node *node, const char *request)
{
    Session *session = g_new(Session, 1);
    *session = (Session){pair_open(), node->server->link, NULL, g_string_new(""), g_string_new("")};
    session->thread = g_thread_new("session", serve, session);
    send_message(session->pair.client, request, strlen(request));
    return session;
}

static Session *session_open(const Node *node, bool tty, const char *script)
{
    g_autoptr(json_t) request =
        json_pack("{s:[s, s, s], s:b, s:i, s:i, s:s}", "command", "sh", "-c", script, "tty", tty,
                  "rows", 24, "columns", 80, "term", "vt1");
    g_autofree char *json = json_encode(request);
    g_autofree char *text = g_strconcat("R", json, NULL);
    return session_send_request(node, text);
}

/* Until the output holds `text`, or if that is NULL, until the verdict. */
static void session_await(Session *session, const char *text)
{
    while (!session->verdict && !(text && strstr(session->output->str, text))) {
        g_autoptr(GBytes) message = await_message(session->pair.client);
        gsize size;
        const char *bytes = g_bytes_get_data(message, &size);
        if (bytes[0] == 'X') {
            session->verdict = json_loadb(bytes + 1, size - 1, 0, NULL);
        } else {
            g_string_append_len(bytes[0] == 'O' ? session->output : session->errors, bytes + 1,
                                (gssize)size - 1);
        }
    }
    assert_contains(session->output->str, text ? text : "");
}

static void session_free(Session *session)
{
    shutdown(session->pair.client_fd, SHUT_RDWR);
    g_thread_join(session->thread);
    pair_close(&session->pair);
    g_string_free(session->output, true);
    g_string_free(session->errors, true);
    json_decref(session->verdict);
    g_free(session);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

static void run_idle_job(Node *node)
{
    node_run(node, AWAIT("go") "echo on; " AWAIT("end"));
    json_decref(node_await(node, "started"));
}

static void test_a_session_has_pipes(Node *node)
{
    g_autofree char *input = g_strnfill(3000000, 'x');
    run_idle_job(node);
    g_autoptr(Session) session =
        session_open(node, false, "cat; echo $OVERRIDDEN $PWD >&2; sleep 1000 & exit 7");
    websocket_queue(session->pair.client, "I", 1, input, strlen(input));
    websocket_queue(session->pair.client, "I", 1, NULL, 0);
    session_await(session, NULL);

    g_autofree char *errors = g_strdup_printf("new=er %s\n", node->folder);
    g_assert_cmpstr(session->errors->str, ==, errors);
    g_assert_true(g_str_equal(session->output->str, input));
    g_assert_cmpint(json_get_integer(session->verdict, "exit_code"), ==, 7);
}

static void test_a_session_has_a_terminal(Node *node)
{
    run_idle_job(node);
    g_autoptr(Session) session =
        session_open(node, true, "echo $TERM >&2; stty size; read line; stty size; exec cat");
    session_await(session, "vt1\r\n24 80\r\n");
    send_literal(session->pair.client, "W{\"rows\": 50, \"columns\": 132}");
    send_literal(session->pair.client, "I\n");
    session_await(session, "50 132\r\n");
    send_literal(session->pair.client, "I\003");
    session_await(session, NULL);
    g_assert_cmpint(json_get_integer(session->verdict, "exit_code"), ==, 128 + SIGINT);
}

static void test_a_bad_session_is_told_why(Node *node)
{
    static const char *const cases[][2] = {
        {"Ihello", "must begin with"},
        {"R{", "line 1"},
        {"R{}", "command"},
        {"R{\"command\": []}", "command"},
        {"R{\"command\": [\"true\"], \"worker\": \"2-1-0\"}", "worker"},
        {"R{\"command\": [\"no-such-program\"]}", "command not found"},
    };
    run_idle_job(node);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Session) session = session_send_request(node, cases[i][0]);
        session_await(session, NULL);
        assert_contains(json_get_text(session->verdict, "error"), cases[i][1]);
    }
}

static void test_a_stuck_session_stalls_nothing_and_can_be_hung_up(Node *node)
{
    g_autofree char *input = g_strnfill(1000000, 'x');
    run_idle_job(node);
    g_autoptr(Session) session = session_open(
        node, false, "trap '' HUP PIPE; echo $$; head -c 100000000 /dev/zero; exec sleep 1000");
    session_await(session, "\n");
    g_autofree char *pid = g_strdup(session->output->str);
    for (int i = 0; i < 5; i++) {
        websocket_queue(session->pair.client, "I", 1, input, strlen(input));
        websocket_pump(session->pair.client);
    }
    node_write(node, "go", "", 0644);
    node_await_output(node, "on\n");

    g_assert_true(is_alive(pid));
    g_clear_pointer(&session, session_free);
    while (is_alive(pid)) {
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    }
}

static void test_a_session_ends_with_the_job(Node *node)
{
    run_idle_job(node);
    g_autoptr(Session) session = session_open(node, true, "touch go end; exec sleep 1000");
    session_await(session, NULL);
    assert_contains(json_get_text(session->verdict, "error"), "the job ended");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    node_add_test("/launcher/fresh-start", test_the_command_starts_afresh);
    node_add_test("/launcher/failure-to-start", test_a_failure_to_start_is_explained);
    node_add_test("/launcher/no-workdir", test_a_missing_working_directory_is_named);
    node_add_test("/launcher/leftovers", test_what_the_command_leaves_is_killed);
    node_add_test("/launcher/sigterm", test_sigterm_waits_for_every_descendant);
    node_add_test("/launcher/given-up", test_a_worker_that_is_given_up_ends_itself);
    node_add_test("/launcher/early-sigterm", test_sigterm_before_the_start_just_exits);
    node_add_test("/launcher/full-disk", test_a_full_disk_costs_only_output);
    node_add_test("/session/pipes", test_a_session_has_pipes);
    node_add_test("/session/terminal", test_a_session_has_a_terminal);
    node_add_test("/session/refusals", test_a_bad_session_is_told_why);
    node_add_test("/session/stuck", test_a_stuck_session_stalls_nothing_and_can_be_hung_up);
    node_add_test("/session/job-ends", test_a_session_ends_with_the_job);
    return g_test_run();
}
