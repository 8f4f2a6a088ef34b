/* From what is known of an attempt's end to what the user is told. Pure. */
#pragma once

#include "server/jobs/job.h"

/* What the engine, the agent and the launcher each reported. A time is 0 if unknown. */
typedef struct {
    int rank; /* Of the worker that it tells of. */
    int64_t started_ms, ended_ms;
    int exit_code; /* NO_EXIT_CODE if none was recorded. */
    int signal;
    bool out_of_memory;
    bool command_not_found;
    char *failure; /* Why the command never ran, or what cut it short. */
    Cause fault;   /* With `failure`, if the engine or the loss of its node named one. */
    char *context; /* Optional. What else went wrong, and may be why it failed. */
} Ending;

typedef struct {
    JobState state; /* A finished one. Whether another attempt follows is decided later. */
    Cause cause;
    int exit_code;
    char *message;
} Verdict;

/* The copy has texts of its own, which ending_clear() frees. */
Ending ending_copy(const Ending *ending);
void ending_clear(Ending *ending);

bool ending_is_success(const Ending *ending);

/* Whether it is stopping because one of its workers has failed. */
bool job_is_failing(const Job *job);

/* Whether a fault of its hardware would become the cause of its end. It overrules a worker's
 * failure or a finding, which as a rule is its consequence. */
bool job_can_break(const Job *job);

/* The caller frees the message. */
Verdict verdict_for(const Job *job, const Ending *ending);
