/* The web apps that run beside the job's command, each under a name. The launcher is their only
 * record, so they outlast the server and the agent. */
#pragma once

#include "wire/record.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

#define APPS_MAX 16

/* Starts zeroed. */
typedef struct {
    struct App *each[APPS_MAX];
    size_t count;
} Apps;

/* Takes CONTROL_APP's record, starts the app if that has a command and the app is not running, and
 * says on the channel, which it borrows, how the app is. */
void apps_serve(Apps *apps, Record request, int channel, const char *cwd);

/* Appends what to wait for. */
void apps_interest(const Apps *apps, struct pollfd *wanted, nfds_t *count);

/* Collects their output. `found` is what apps_interest() appended, after poll(). */
void apps_pump(Apps *apps, const struct pollfd *found);

/* Any child's end; those that are no app's are ignored. */
void apps_note_exit(Apps *apps, pid_t pid, int wait_status);

void apps_free(Apps *apps);
