#include "launcher/apps.h"

#include "base/fd.h"
#include "launcher/now.h"
#include "launcher/spawn.h"
#include "wire/frames.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define PORT_MARK "{port}"

enum {
    WORD_SIZE = 80,
    OUTPUT_BYTES = 16 << 10,
    /* Long enough for whoever waits for the app to learn why it ended. */
    REST_MS = 3000,
};

typedef struct App {
    char name[WORD_SIZE], secret[WORD_SIZE];
    int port;
    pid_t pid; /* 0 unless it runs. */
    bool ready, missing;
    int exit_code;
    int64_t ended_ms;
    int pipe; /* Or -1. */
    size_t output_size;
    char output[OUTPUT_BYTES + 1]; /* The last of it, as text. */
} App;

static App *find(Apps *apps, const char *name, bool or_add)
{
    for (size_t i = 0; i < apps->count; i++) {
        if (strcmp(apps->each[i]->name, name) == 0) {
            return apps->each[i];
        }
    }
    App *app = or_add && apps->count < APPS_MAX ? calloc(1, sizeof *app) : NULL;
    if (app) {
        snprintf(app->name, sizeof app->name, "%s", name);
        app->pipe = -1;
        apps->each[apps->count++] = app;
    }
    return app;
}

static int find_free_port(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    auto_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool found = fd >= 0 && bind(fd, (void *)&address, sizeof address) == 0 &&
                 getsockname(fd, (void *)&address, &(socklen_t){sizeof address}) == 0;
    return found ? ntohs(address.sin_port) : 0;
}

/* A port has fewer digits than its mark has letters, so this works in place. */
static void fill_in_port(char **words, int port)
{
    char digits[sizeof PORT_MARK];
    size_t length = snprintf(digits, sizeof digits, "%d", port);
    for (char **word = words; *word; word++) {
        for (char *mark; (mark = strstr(*word, PORT_MARK));) {
            const char *rest = mark + strlen(PORT_MARK);
            memmove(mempcpy(mark, digits, length), rest, strlen(rest) + 1);
        }
    }
}

static pid_t launch(App *app, Record request, const char *cwd, StartFailure *failure)
{
    int ends[2];
    auto_fd int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (input < 0 || !app->port || pipe2(ends, O_CLOEXEC) < 0) {
        *failure = start_failure_from_errno("prepare the app's port and output");
        return -1;
    }
    auto_fd int output = ends[1];
    app->pipe = ends[0];
    fcntl(app->pipe, F_SETFL, O_NONBLOCK);
    Spawn program = {.cwd = cwd, .input = input, .output = output, .errors = output};
    program.fallback = record_text(request, "fallback");
    char **argv = record_list(request, "arg"), **env = record_list(request, "env");
    fill_in_port(argv, app->port);
    fill_in_port(env, app->port);
    program.argv = argv;
    program.env = env;
    pid_t pid = spawn(&program, failure);
    free(argv);
    free(env);
    return pid;
}

static void start(App *app, Record request, const char *cwd)
{
    fd_close(&app->pipe);
    snprintf(app->secret, sizeof app->secret, "%s", record_text(request, "secret") ?: "");
    app->port = (int)record_number(request, "port", UINT16_MAX, 0) ?: find_free_port();
    app->ready = false;
    app->output[app->output_size = 0] = '\0';
    StartFailure failure = {0};
    pid_t pid = launch(app, request, cwd, &failure);
    app->pid = MAX(pid, 0);
    app->missing = failure.result == START_NOT_FOUND;
    if (!app->pid) {
        app->exit_code = exit_code_for_failure(failure.result);
        snprintf(app->output, sizeof app->output, "%s", failure.message);
    }
}

static void describe(const App *app, RecordWriter *answer)
{
    if (app->pid) {
        record_add_number(answer, "port", app->port);
        record_add_text(answer, "secret", app->secret);
        record_add_number(answer, "ready", app->ready);
    } else {
        record_add_number(answer, "exit_code", app->exit_code < 0 ? UINT8_MAX : app->exit_code);
        record_add_number(answer, "missing", app->missing);
    }
    record_add_text(answer, "output", app->output);
}

void apps_serve(Apps *apps, Record request, int channel, const char *cwd)
{
    bool wanted = record_text(request, "arg");
    App *app = find(apps, record_text(request, "name") ?: "", wanted);
    if (wanted && !app) {
        frames_refuse(channel, "it has too many apps");
        return;
    }
    if (wanted && !app->pid &&
        (!app->ended_ms || now_ms(CLOCK_MONOTONIC) >= app->ended_ms + REST_MS)) {
        start(app, request, cwd);
    }
    auto_record RecordWriter answer = {0};
    if (app) {
        app->ready |= record_number(request, "ready", 1, 0);
        describe(app, &answer);
    }
    frames_answer(channel, FRAME_TAKEN, record_written(&answer));
}

void apps_interest(const Apps *apps, struct pollfd *wanted, nfds_t *count)
{
    for (size_t i = 0; i < apps->count; i++) {
        wanted[(*count)++] = (struct pollfd){apps->each[i]->pipe, POLLIN};
    }
}

static bool collect_output(App *app)
{
    char bytes[OUTPUT_BYTES];
    ssize_t count = read(app->pipe, bytes, sizeof bytes);
    if (count == 0) {
        fd_close(&app->pipe);
    }
    if (count <= 0) {
        return false;
    }
    size_t kept = MIN(app->output_size, sizeof bytes - count);
    memmove(app->output, app->output + app->output_size - kept, kept);
    for (ssize_t i = 0; i < count; i++) {
        app->output[kept + i] = (char)(bytes[i] ?: ' ');
    }
    app->output[app->output_size = kept + count] = '\0';
    return true;
}

void apps_pump(Apps *apps, const struct pollfd *found)
{
    for (size_t i = 0; i < apps->count; i++) {
        if (found[i].revents) {
            collect_output(apps->each[i]);
        }
    }
}

void apps_note_exit(Apps *apps, pid_t pid, int wait_status)
{
    for (size_t i = 0; i < apps->count; i++) {
        App *app = apps->each[i];
        if (app->pid == pid) {
            app->pid = 0;
            app->exit_code = exit_code_for_wait_status(wait_status);
            app->ended_ms = now_ms(CLOCK_MONOTONIC);
            /* As much as a pipe holds, since what it left behind may write on. */
            for (int reads = 0; reads < 4 && collect_output(app); reads++) {
            }
        }
    }
}

void apps_free(Apps *apps)
{
    while (apps->count > 0) {
        App *app = apps->each[--apps->count];
        fd_close(&app->pipe);
        free(app);
    }
}
