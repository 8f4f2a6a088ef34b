/* Starts a program in a session of its own, and says in a user's words why it could not. */
#pragma once

#include "wire/status.h"

#include <sys/types.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

typedef struct {
    char *const *argv;
    const char *cwd;
    const char *term;     /* Optional: TERM, over the launcher's own environment. */
    char *const *env;     /* Optional: more of that, as NAME=value. */
    const char *fallback; /* Optional: a folder to look in if PATH lacks the program. */
    int input, output, errors;
    bool terminal;      /* `input` becomes the controlling terminal. */
    int user_namespace; /* Optional: the descriptor of one to enter, with mounts of its own. */
} Spawn;

/* Returns once the program runs, or -1 with *failure filled in. */
pid_t spawn(const Spawn *program, StartFailure *failure);

/* For a step before spawn() that failed with errno. */
StartFailure start_failure_from_errno(const char *what);

/* As a shell reports it; -1 where a shell has no code for it. */
int exit_code_for_failure(StartResult result);
int exit_code_for_wait_status(int wait_status);
