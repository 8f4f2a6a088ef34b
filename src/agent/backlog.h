/* What is meant for a worker's launcher, held while that has yet to find a new agent. */
#pragma once

#include "base/json.h"

#include <sys/types.h>

/* Starts as zeroes. */
typedef struct {
    GQueue execs;
    int64_t signal;   /* The latest, until it has been passed on. */
    uid_t doomed_uid; /* Once the worker is to be killed, the uid that it runs as. */
} Backlog;

/* Takes over the channel, unless too many are waiting. */
bool backlog_add_exec(Backlog *backlog, json_t *request, int channel);

/* These do nothing while `connection`, the launcher's, is -1. */
void backlog_pass_execs(Backlog *backlog, int connection);
void backlog_pass_signal(Backlog *backlog, int connection);
void backlog_kill_if_doomed(const Backlog *backlog, int connection);

/* Closes their channels. */
void backlog_drop_execs(Backlog *backlog);
