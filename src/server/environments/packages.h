/* Where pip and conda install: in the writable layer, which is saved, and never in the home folder,
 * which all of a user's environments and jobs share. Pure. */
#pragma once

#include "server/jobs/job.h"

/* Whether it is an environment, or was given one's layer. */
bool job_has_packages(const Job *job);

/* The variables that make programs install there and find what is there, but for PATH. */
json_t *packages_variables(void);

#define PACKAGES_PREFIX "/env"
#define PACKAGES_PROGRAMS PACKAGES_PREFIX "/bin"

/* Adds to a worker's `start` message and its default variables. */
void packages_add_to_start(const Job *job, json_t *variables, json_t *message);
