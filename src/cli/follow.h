/* Streams a job's output to stdout, byte for byte, and tells on stderr what else happens to it.
 * The position is a byte offset kept here, so an outage neither loses nor repeats anything. */
#pragma once

#include "cli/job.h"

typedef struct {
    int64_t attempt;    /* The first one to show. */
    int64_t tail_lines; /* Of that attempt; negative for all. */
    bool one_attempt;   /* Stop when that attempt does, rather than the job. */
    int64_t worker;
} FollowStart;

/* Replaces *job as it changes. Ctrl-C ends the program, saying that the job goes on. */
bool follow_job(Cli *cli, json_t **job, FollowStart start, GError **error);

/* Appends the last lines that a worker of an attempt has printed so far. */
bool follow_read_tail(Cli *cli, int64_t id, int64_t attempt, int64_t worker, int64_t lines,
                      GString *text, GError **error);
