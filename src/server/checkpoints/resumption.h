/* Where an attempt resumes. That is fixed as it is placed, which is after the attempt before has
 * ended and so has committed all that it ever will. */
#pragma once

#include "server/accounts/actor.h"
#include "server/jobs/job.h"

/* The checkpoint that a spec's `resume_from` names, if the actor may have it; 0 without one. */
bool resumption_find_source(Db *db, const Actor *actor, const JobSpec *spec, int64_t *checkpoint,
                            GError **error);

/* Has the job's attempts resume there, from the next that is placed until one of them has saved.
 * With 0 they start from the beginning. */
bool resumption_choose(Txn *txn, const Job *job, int64_t checkpoint, GError **error);

/* For a job that is being placed. */
bool resumption_fix(Txn *txn, const Job *job, GError **error);

/* The node protocol's `resume` for the job's current attempt, with the checkpoint's `id` and
 * `attempt`; or null. */
json_t *resumption_load(Db *db, const Job *job, GError **error);

/* The checkpoint that the attempt resumes from has been found damaged, so the attempt makes way for
 * one that resumes from the checkpoint before. */
bool resumption_condemn(Txn *txn, WorkerId worker, const char *problem, GError **error);
