/* A job's checkpoints in the database: finding, removing, and keeping to the last few. */
#pragma once

#include "server/jobs/job.h"

#define CHECKPOINT_KEEP_DEFAULT 3

/* A condition that a running attempt, or a job that is yet to run, needs the checkpoint `c`. */
#define CHECKPOINT_IS_IN_USE                                                                       \
    "(EXISTS (SELECT 1 FROM checkpoint_attempts a JOIN workers w ON w.job_id = a.job_id"           \
    " AND w.attempt = a.attempt AND w.rank = 0 WHERE a.resumed_id = c.id"                          \
    " AND w.released_ms IS NULL)"                                                                  \
    " OR EXISTS (SELECT 1 FROM checkpoint_choices o JOIN jobs j ON j.id = o.job_id"                \
    " WHERE o.checkpoint_id = c.id AND j.state IN ('pending', 'starting', 'running', "             \
    "'stopping')))"

#define CHECKPOINT_SELECT "SELECT c.*, " CHECKPOINT_IS_IN_USE " AS in_use FROM checkpoints c"

/* On its row of CHECKPOINT_SELECT. `reference` is NAME@ID or @ID; or NAME, for the newest complete
 * one of that name or else the newest of it; or NULL, for the newest complete one. */
Rows *checkpoint_find(Db *db, int64_t job, const char *reference, GError **error);

bool checkpoint_is(Rows *checkpoint, const char *state);

/* Fails for one that is not complete, and says why. */
bool checkpoint_require_complete(Rows *checkpoint, GError **error);

/* Has its parts deleted from the storage. The second also forgets it. */
bool checkpoint_discard_files(Txn *txn, int64_t id, GError **error);
bool checkpoint_remove(Txn *txn, int64_t id, GError **error);

/* Removes what is older than the last few that the job keeps, unless it is pinned or in use. */
bool checkpoints_rotate(Txn *txn, const Job *job, GError **error);

/* What the job's owner will have stored once its next checkpoint has taken an older one's place. */
bool checkpoints_count_bytes(Db *db, const Job *job, int64_t *bytes, GError **error);

/* For a job that is about to be removed. Fails if another needs one of them. */
bool checkpoints_discard_job(Txn *txn, int64_t job, GError **error);
