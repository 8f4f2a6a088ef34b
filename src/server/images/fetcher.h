/* Fetches a job's image from its registry as soon as the job is submitted, and pins it by digest.
 * The job joins the queue only then, so no GPU waits for a download. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct Fetcher Fetcher;

Fetcher *fetcher_new(Server *server);
void fetcher_free(Fetcher *fetcher);

/* Runs as an effect, on the writer thread. */
void fetcher_update(Fetcher *fetcher, Job *job);

/* Hold this from before an image enters the engine until a committed row names it. */
GRWLockReaderLocker *fetcher_hold_off_pruning(Fetcher *fetcher);

/* Deletes the images and blobs that no row names. While any is arriving it only sets *put_off. */
bool fetcher_prune(Fetcher *fetcher, bool *put_off, GError **error);
