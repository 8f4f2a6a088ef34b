/* Jobs that make an image from a Dockerfile. One runs buildah on the site's `builder_image`, with
 * neither the home folder nor the shares, and reaches the registry through its node's agent. */
#pragma once

#include "server/accounts/actor.h"
#include "server/jobs/job.h"
#include "server/server.h"

bool job_builds(const Job *job);

/* Checks that `owner` may store what `spec` builds, and gives the image that the job runs on, as
 * image_resolve() does. */
bool build_admit(const Server *server, Db *db, const Actor *owner, const JobSpec *spec,
                 char **image, char **digest, GError **error);

/* Adds to a worker's `start` message and its variables. */
void build_add_to_start(const Config *config, const Job *job, const JobSpec *spec,
                        json_t *variables, json_t *message);
