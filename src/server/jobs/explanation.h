/* Why a job waits, as the API tells it. It changes with every other job, so it is worked out when
 * asked and never stored. */
#pragma once

#include "server/api/call.h"
#include "server/jobs/job.h"

/* Of a pending job, cheaply. NULL if it is about to start. */
char *job_waiting_reason(Server *server, const Job *job);

/* The schema Explanation, which takes long to work out. A job with no id is one that has been
 * admitted and will not be stored. */
json_t *job_explain(const Call *call, const Job *job, GError **error);
