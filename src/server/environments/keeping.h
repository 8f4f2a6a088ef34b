/* How what was installed in an environment outlasts its container.
 *
 * The node's agent packs the container's writable layer, and the server stores that. The next
 * container, on whatever node, has it unpacked over its root before anything starts there.
 *
 * The local engine also leaves the writable layer itself in a folder that the next container takes
 * up. So there a start unpacks nothing, and a power cut loses nothing.
 *
 * In single-user mode there are no layers, and these functions do nothing. They block. */
#pragma once

#include "server/environments/environment.h"
#include "server/server.h"

/* Makes the folder for a job's writable layer, if that is to be kept, and clears away those that
 * are out of date. *folder is left NULL otherwise. */
bool keeping_make_folder(Server *server, const Job *job, char **folder, GError **error);

/* For a worker that is ready to start: gives it job->layer_id, unless its `folder` has that. */
bool keeping_restore(Server *server, const Job *job, int rank, const char *folder, GError **error);

/* Makes what the job's container now holds its environment's layer. A failure is recorded too. */
bool keeping_save(Server *server, const Job *job, GError **error);

/* The same for an environment in any state: one that is stopping is waited for. */
bool keeping_save_now(Server *server, const Environment *environment, GError **error);
