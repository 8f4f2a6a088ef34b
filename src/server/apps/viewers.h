/* A viewer is a small job that gives an app such as TensorBoard somewhere to run once the job whose
 * files it shows has ended. It has that job's owner, image and working directory, and ends by
 * itself after half an hour. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

/* The id of the subject's viewer, which is submitted unless there is one; or 0. Blocks. */
int64_t viewer_provide(Server *server, const Job *subject, GError **error);
