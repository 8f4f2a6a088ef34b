/* A job as the API shows it. */
#pragma once

#include "server/api/call.h"
#include "server/jobs/job.h"

/* A set of the object's keys. Long listings ask for few, and are then cheap. */
typedef uint64_t JobKeys;
/* Or-ed into a set, leaves out the keys that are null or false. */
#define JOB_OMIT_EMPTY ((JobKeys)1 << 63)
#define JOB_ALL_KEYS (JOB_OMIT_EMPTY - 1)

/* From names with commas between them. */
bool job_keys_parse(const char *names, JobKeys *keys, GError **error);

/* Whether a job from job_summary_from_row() has them all. */
bool job_keys_are_in_summary(JobKeys keys);

json_t *job_to_json(const Call *call, Db *db, const Job *job, JobKeys keys, GError **error);

bool call_reply_job(Call *call, int status, const Job *job, GError **error);

/* The job that the call's path names, as it is now. */
Job *call_job(const Call *call, GError **error);

/* The rank that the query's `worker` names; 0 by default. */
bool call_rank(const Call *call, const Job *job, int *rank, GError **error);

/* The same, in the query's `attempt`; the latest by default. */
bool call_worker(const Call *call, const Job *job, WorkerId *worker, GError **error);
