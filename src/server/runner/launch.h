/* What a job's worker is made of: its folders and its container. */
#pragma once

#include "server/runner/run.h"

#define CA_BUNDLE_IN_CONTAINER "/berth/ca-certificates.crt"

/* May take long. Does nothing to folders that an earlier attempt made. */
bool launch_make_folders(Server *server, const Job *job, char **kept_folder, GError **error);

/* The node protocol's `prepare`. */
json_t *launch_prepare_message(const Run *run, int rank, int64_t log_offset);

/* Has the engine start the launcher. `prepared` is the agent's answer to `prepare`. */
void launch_container(const Run *run, int rank, const json_t *prepared);

/* Where a worker finds what is mounted from `source` at `target`. A plain process has no mounts, so
 * it finds each thing where it really is. */
const char *path_as_seen(const Server *server, const char *source, const char *target);
