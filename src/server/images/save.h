/* Makes an image of what a job has installed. */
#pragma once

#include "server/accounts/actor.h"
#include "server/jobs/job.h"
#include "server/server.h"

/* Stores, as `actor`'s image `name`, the job's image with one more layer (an OCI layer tar with
 * whiteouts, plain or compressed; NULL for none) and the variables of `env` (an object, or NULL).
 * The layer's file is only read. Blocks. Refuses the host image. Returns the image's JSON. */
json_t *image_save(Server *server, const Actor *actor, const Job *job, const char *layer_path,
                   const json_t *env, const char *name, GError **error);
