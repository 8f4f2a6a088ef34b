/* The child does the work, and reports a failure through a pipe that a successful exec closes. */
#include "launcher/spawn.h"

#include "base/fd.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_LINE_SIZE = 256 /* As much of a #! line as the kernel reads. */
};

__attribute__((format(printf, 2, 3))) static StartFailure failure_of(StartResult result,
                                                                     const char *format, ...)
{
    StartFailure failure = {result};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    return failure;
}

StartFailure start_failure_from_errno(const char *what)
{
    return failure_of(START_OTHER, "cannot %s: %s", what, strerror(errno));
}

static void read_first_line(const char *path, char line[static FIRST_LINE_SIZE])
{
    auto_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, line, FIRST_LINE_SIZE - 1);
    line[count > 0 ? count : 0] = '\0';
    line[strcspn(line, "\n")] = '\0';
}

/* The kernel says "no such file" about a program that is there when what runs it is not. */
static StartFailure explain_missing_interpreter(const char *path, const char *first_line)
{
    if (strncmp(first_line, "#!", 2) != 0) {
        return failure_of(START_NOT_FOUND,
                          "%s needs a dynamic loader that this image lacks; use an image like the "
                          "system that it was built on, or link it statically",
                          path);
    }
    const char *interpreter = first_line + 2 + strspn(first_line + 2, " \t");
    return failure_of(START_NOT_FOUND,
                      "%s asks in its #! line for %.*s, which was not found; correct that line, or "
                      "use an image that has it",
                      path, (int)strcspn(interpreter, " \t"), interpreter);
}

static StartFailure explain_refusal(const char *path, int number, const char *first_line)
{
    struct stat status;
    if (stat(path, &status) < 0) {
        bool absent = errno == ENOENT || errno == ENOTDIR;
        return absent ? failure_of(START_NOT_FOUND, "%s: no such file; check the path", path)
                      : failure_of(START_NOT_EXECUTABLE, "%s: %s", path, strerror(errno));
    }
    if (number == ENOENT) {
        return explain_missing_interpreter(path, first_line);
    }
    if (S_ISDIR(status.st_mode)) {
        return failure_of(START_NOT_EXECUTABLE, "%s is a folder, not a program", path);
    }
    if (number == EACCES) {
        return failure_of(START_NOT_EXECUTABLE,
                          "%s is not executable; run chmod +x on it, or put its interpreter first",
                          path);
    }
    if (number == ENOEXEC && strncmp(first_line, ELFMAG, SELFMAG) == 0) {
        return failure_of(START_NOT_EXECUTABLE,
                          "%s is built for another kind of machine; rebuild it for this one", path);
    }
    if (number == ENOEXEC && strncmp(first_line, "\xEF\xBB\xBF#!", 5) == 0) {
        return failure_of(START_NOT_EXECUTABLE,
                          "%s has a byte order mark before its #! line; save it without one", path);
    }
    if (number == ENOEXEC) {
        return failure_of(START_NOT_EXECUTABLE,
                          "%s has no #! line; add one, or put its interpreter first", path);
    }
    return failure_of(START_OTHER, "cannot run %s: %s", path, strerror(number));
}

/* Returns only on failure. */
static StartFailure execute(const char *path, char *const *argv)
{
    /* Checked beforehand, since "#!/usr/bin/env python\r" would start and then fail obscurely. */
    char first_line[FIRST_LINE_SIZE];
    read_first_line(path, first_line);
    if (strncmp(first_line, "#!", 2) == 0 && first_line[strlen(first_line) - 1] == '\r') {
        return failure_of(START_NOT_FOUND,
                          "%s has Windows line ends (CRLF), so its #! line names no interpreter; "
                          "save it with LF line ends",
                          path);
    }
    execv(path, argv);
    return explain_refusal(path, errno, first_line);
}

/* Like a shell, prefers the first file that can be run, and else takes the first that is there. */
static bool search(const char *name, const char *folders, char found[static PATH_MAX])
{
    found[0] = '\0';
    for (const char *rest = folders; rest;) {
        const char *folder = rest, *end = strchrnul(folder, ':');
        rest = *end ? end + 1 : NULL;
        char path[PATH_MAX];
        struct stat status;
        int length = snprintf(path, sizeof path, "%.*s%s/%s", (int)(end - folder), folder,
                              end == folder ? "." : "", name);
        if (length >= PATH_MAX || stat(path, &status) < 0 || !S_ISREG(status.st_mode)) {
            continue;
        }
        bool runnable = access(path, X_OK) == 0;
        if (runnable || !found[0]) {
            memcpy(found, path, length + 1);
        }
        if (runnable) {
            break;
        }
    }
    return found[0];
}

static StartFailure find_and_execute(char *const *argv, const char *fallback)
{
    const char *name = argv[0];
    const char *folders = getenv("PATH");
    char path[PATH_MAX];
    if (!name) {
        return failure_of(START_NOT_FOUND, "the command is empty");
    }
    if (strchr(name, '/')) {
        return execute(name, argv);
    }
    folders = folders ? folders : DEFAULT_PATH;
    if (search(name, folders, path) || search(name, fallback, path)) {
        return execute(path, argv);
    }
    if (access(name, F_OK) == 0) {
        return failure_of(
            START_NOT_FOUND,
            "%s: command not found; for the file in the working directory, write ./%s", name, name);
    }
    return failure_of(START_NOT_FOUND,
                      "%s: command not found; check its name and the image (PATH is %s)", name,
                      folders);
}

/* When memory runs out, the kernel should kill the command and leave the launcher to report it. */
static void volunteer_for_oom(void)
{
    static const char highest[] = "1000";
    /* The files in /proc belong to root while a process is not dumpable. */
    prctl(PR_SET_DUMPABLE, 1);
    auto_fd int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    fd_write_all(fd, highest, strlen(highest));
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns only on failure. */
static StartFailure become(const Spawn *program)
{
    if (setsid() < 0 || dup2(program->input, STDIN_FILENO) < 0 ||
        dup2(program->output, STDOUT_FILENO) < 0 || dup2(program->errors, STDERR_FILENO) < 0 ||
        (program->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) ||
        (program->term && setenv("TERM", program->term, true) < 0)) {
        return start_failure_from_errno("set up the command's input and output");
    }
    if (chdir(program->cwd) < 0) {
        return failure_of(START_NO_WORKDIR, "cannot enter the working directory %s: %s",
                          program->cwd, strerror(errno));
    }
    for (char *const *variable = program->env; variable && *variable; variable++) {
        putenv(*variable);
    }
    volunteer_for_oom();
    if (program->user_namespace > 0 &&
        (setns(program->user_namespace, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)) {
        return start_failure_from_errno("enter the build's user namespace");
    }
    reset_signals();
    return find_and_execute(program->argv, program->fallback);
}

pid_t spawn(const Spawn *program, StartFailure *failure)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0) {
        *failure = start_failure_from_errno("make a pipe");
        return -1;
    }
    auto_fd int reading = report[0];
    auto_fd int writing = report[1];
    pid_t child = fork();
    if (child < 0) {
        *failure = start_failure_from_errno("start a process");
        return -1;
    }
    if (child == 0) {
        StartFailure why = become(program);
        fd_write_all(writing, &why, sizeof why);
        _exit(EXIT_FAILURE);
    }
    fd_close(&writing);
    if (read(reading, failure, sizeof *failure) == sizeof *failure) {
        waitpid(child, NULL, 0);
        return -1;
    }
    return child;
}

int exit_code_for_failure(StartResult result)
{
    switch (result) {
    case START_NOT_FOUND:
        return 127;
    case START_NOT_EXECUTABLE:
        return 126;
    default:
        return -1;
    }
}

int exit_code_for_wait_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
