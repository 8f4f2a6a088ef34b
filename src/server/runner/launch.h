/* What a job's worker is made of: its folders, its container and its command. */
#pragma once

#include "server/runner/run.h"

/* May take long. Does nothing to folders that an earlier attempt made. */
bool launch_make_folders(Server *server, const Job *job, char **kept_folder, GError **error);

/* The node protocol's `prepare`. */
json_t *launch_prepare_message(const Run *run, int rank, int64_t log_offset);

/* Has the engine start the launcher. `prepared` is the agent's answer to `prepare`. */
void launch_container(const Run *run, int rank, const json_t *prepared);

/* The node protocol's `start`, which holds the job's secrets in the clear. */
json_t *launch_start_message(const Run *run, int rank, const json_t *prepared, GError **error);
