/* An environment's settings are a job's spec, less what makes no sense for one worker with no
 * command. They are kept as the JSON of job_spec_to_json(). Pure. */
#pragma once

#include "base/fields.h"
#include "spec/job_spec.h"

/* For the name of an environment or a snapshot, in a char * slot. */
FieldReader field_environment_name;

/* Lays a request's keys over `settings`, which may be NULL, and returns the result. A null removes
 * its key. The request's keys that are among `own_keys` are left to the caller. */
json_t *settings_amend(const json_t *settings, const Document *request, const char *const *own_keys,
                       GError **error);

/* The settings that a job of an environment was started with. */
json_t *settings_of_job_spec(const char *spec_json);

/* For the job that runs the environment of that name. */
JobSpec *settings_to_job_spec(const json_t *settings, const char *name, GError **error);
