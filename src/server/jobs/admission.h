/* From what a user asked for to a request that the scheduler has accepted, and who may give which
 * priority. */
#pragma once

#include "server/accounts/actor.h"
#include "server/jobs/job.h"
#include "server/server.h"

typedef struct {
    Server *server;
    Db *db;
    bool in_change; /* Else nothing will be stored, and this is not the writer thread. */

    const char *key; /* After a refusal: the spec's key at fault, or NULL. */
    char *fitted;    /* If `fit` shrank the request: to what, as flags. The caller frees it. */
} Admission;

/* Fills in a new job's request, group, priority and begin time. */
bool admission_of_new_job(Admission *admission, const Actor *actor, const JobSpec *spec, Job *job,
                          GError **error);

/* For a finished job that is to be queued again. It keeps its amounts, and finds its pool and group
 * as it first did, since those may have changed. */
bool admission_of_restart(Txn *txn, Job *job, GError **error);

/* Whether the actor owns the job's group, or one above it. */
bool admission_owns_group(Server *server, Db *db, const Actor *actor, const Job *job, bool *owns,
                          GError **error);

bool admission_check_priority(Server *server, Db *db, const Actor *actor, const Job *job,
                              Priority priority, GError **error);
