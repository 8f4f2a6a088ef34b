/* A job's record, and the only code that reads and writes its row.
 *
 * A Job is changed only inside the Change that loaded it. After the commit it is constant, and is
 * handed to everything that follows jobs, such as the queue, the runner and waiting clients. They
 * are told what the job now is, not what happened to it, so telling them twice is harmless. */
#pragma once

#include "base/worker_id.h"
#include "db/writer.h"
#include "sched/scheduler.h"
#include "server/accounts/uids.h"
#include "server/jobs/state.h"
#include "spec/job_spec.h"

#define NO_EXIT_CODE (-1)
#define NO_RANK (-1)

/* The numbers are stored. Only its maker's equal can end a hold. */
typedef enum {
    HOLD_NONE,
    HOLD_BY_USER,
    HOLD_BY_ADMINISTRATOR,
} Hold;

/* See checks/checks.h. */
typedef struct {
    int passed_attempt; /* The last whose preflight is over. */
    int failures;       /* In a row. */
    char *suspicion;    /* Why its hardware has yet to be checked, or NULL. */
} JobChecks;

typedef struct Job {
    int64_t id;
    int64_t version;
    int64_t user_id;
    char *user;
    Uid identity;

    /* Fixed at submission. */
    char *name;
    char *spec_json;
    Framework framework;
    char *snapshot;
    char *image;
    char *image_digest; /* NULL for the host image, and until a registry's has been fetched. */
    int64_t submitted_ms;
    int64_t environment_id; /* That it runs, or 0. */
    int64_t sweep_id;       /* That it is a run of, or 0. */
    int64_t service_id;     /* That it is a replica of, or 0. */
    int64_t viewed_job_id;  /* Whose files it is there to show, or 0. */

    /* The saved layer that its workers start with, or 0. An environment's job gets it when placed.
     */
    int64_t layer_id;

    char *progress; /* JSON, as of the end of its last attempt; or NULL. */
    JobChecks checks;

    /* Its terms. Of the request, only the pool, the time limit and the avoided nodes ever change,
     * and an environment's CPUs and memory, in its spec too. */
    Request request; /* The job owns its strings. */
    char *group;
    Priority priority;
    Hold hold;
    int64_t begin_ms;
    int64_t awaited_job; /* One of those that it still depends on, or 0. */

    /* Of the current attempt. A time is 0 until it has come. */
    int attempt;
    int64_t retries_left;
    JobState state;
    Cause cause;
    char *reason;
    int exit_code;
    int failed_rank;      /* The worker that failed first, or NO_RANK. */
    Placement *placement; /* NULL until it is placed. */
    json_t *devices;      /* See job_devices(). */
    bool simulated, single_user;
    bool warned; /* Of its time limit. */
    int64_t queued_ms, placed_ms, started_ms, finished_ms;
    int64_t pinned_ms, reserved_ms; /* While pending: as in JobFacts. */
    int64_t broken_ms;              /* The same, as is the next. */
    Placement *former;
    int64_t kept_until_ms; /* While it is kept alive with a command that has failed. */
    int64_t kill_at_ms;    /* While stopping: the end of the grace period. */
} Job;

/* What job_from_row() reads. The job is `j` and its owner `u`. */
#define JOB_SELECT                                                                                 \
    "SELECT j.*, u.name AS user_name, u.uid, u.gid FROM jobs j JOIN users u ON u.id = j.user_id"

/* The same for job_summary_from_row(), which fills in only what a line of `berth ls` needs. */
#define JOB_SUMMARY_SELECT                                                                         \
    "SELECT j.id, j.name, j.state, j.gpu_milli, j.image, j.image_digest, j.simulated,"             \
    " j.single_user, j.reason, j.submitted_ms, j.started_ms, j.finished_ms, j.worker_count,"       \
    " j.hold, j.awaited_job, j.progress, j.environment_id, j.kept_until_ms,"                       \
    " u.name AS user_name FROM jobs j JOIN users u ON u.id = j.user_id"

Job *job_new(void);
Job *job_summary_from_row(Rows *row);
Job *job_from_row(Rows *row);
Job *job_load(Db *db, int64_t id, GError **error);

/* Leaves *job NULL if there is none. */
bool job_find(Db *db, int64_t id, Job **job, GError **error);

/* For a change that may outlive its job: leaves *job NULL if that attempt is not the current one.
 */
bool job_load_attempt(Db *db, int64_t id, int attempt, Job **job, GError **error);

/* Stores a new job, and gives it an id if it has none. The last two identify the request, and may
 * be NULL. */
bool job_insert(Txn *txn, Job *job, const char *idempotency_key, const char *request_sha256,
                GError **error);

/* Adds a line to the job's history and stores the job as it now is. Every change ends with this. */
bool job_record(Txn *txn, Job *job, const char *kind, Cause cause, const char *message,
                GError **error);

/* Enters a state, if the table of moves allows it, and records that. */
bool job_move(Txn *txn, Job *job, JobState state, Cause cause, const char *message, GError **error);

/* A Change, for a server that starts: hands every unfinished job to those who follow jobs. */
Change job_announce_unfinished;

/* The first has the counts of workers that it was admitted with, which `fit` may have lowered. */
JobSpec *job_spec(const Job *job, GError **error);
JobSpec *job_spec_as_given(const Job *job, GError **error);

Role job_role_of(const Job *job, int rank);
bool job_attempt_is_over(const Job *job, int attempt);
bool job_awaits_image(const Job *job);

/* Whether a hold, a dependency or its image keeps it from its turn in the queue. */
bool job_is_blocked(const Job *job);

/* What the scheduler needs to know, borrowed from the job. */
JobFacts job_facts(const Job *job);

WorkerId job_worker(const Job *job, int rank);

/* A list of {rank, node, gpus, devices}; empty until it is placed. */
json_t *job_workers_to_json(const Job *job);

/* The ids of the cards that a worker was given, where its node chose them. Borrowed, or NULL. */
json_t *job_devices(const Job *job, int rank);
void job_set_devices(Job *job, int rank, json_t *ids);

Job *job_ref(Job *job);
void job_unref(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)
