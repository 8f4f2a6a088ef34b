/* A job as the user wrote it: a job file with flags laid over it, and where each key came from. */
#pragma once

#include "cli/arguments.h"
#include "spec/job_spec.h"

/* The flags of `run` and `clone`. */
extern const Flag draft_flags[];

typedef struct {
    const Arguments *arguments;
    const char *file_name; /* NULL without a file. */
    char *file_folder;
    Document *file;
    JobSpec *spec;
} Draft;

Draft *draft_read(const Arguments *arguments, GError **error);

/* Makes a key's path absolute: a flag's is relative to here, and a job file's to that file. */
char *draft_resolve(const Draft *draft, const char *key, const char *path);

/* The request's body. */
json_t *draft_to_json(const Draft *draft);

/* The server blames a line of that body, which the user never saw. This names the flag, or the line
 * of the file, instead. */
void draft_blame(const Draft *draft, GError *error);

void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
