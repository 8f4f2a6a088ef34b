/* What a user asks to have run. Flags, job files and API requests all become one of these, and
 * the keys are the same in all three. */
#pragma once

#include "base/document.h"

/* Zero or NULL means "not given"; the server chooses a default. */
typedef struct {
    char *name;
    char *image;
    GStrv command;
    int64_t gpu_milli;
    int64_t cpu_milli;
    int64_t memory_bytes;
    int64_t time_limit_s;
    int64_t retries;
    json_t *env;    /* An object of strings; never NULL. */
    GStrv secrets;  /* Names, never values; never NULL. */
    char *workdir;  /* To the server, a folder under a shared path that is used in place. */
    char *snapshot; /* The id of uploaded code. */
} JobSpec;

JobSpec *job_spec_new(void);

/* Lays a document over the spec: env and secret add to what is there, other keys replace it. */
bool job_spec_apply(JobSpec *spec, const Document *document, GError **error);

/* The same for one key. The caller names the flag in the error. */
bool job_spec_set(JobSpec *spec, const char *key, json_t *value, GError **error);

/* What only the finished spec can show, such as a missing command. */
bool job_spec_check(const JobSpec *spec, GError **error);

/* The keys that were given, in a form that job_spec_apply() reads back. */
json_t *job_spec_to_json(const JobSpec *spec);

/* A name for a job that was given none: its script, or else its program. */
char *job_spec_default_name(const JobSpec *spec);

void job_spec_free(JobSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobSpec, job_spec_free)
