/* What a new job or environment can start from: an environment, a removed one, or a snapshot. The
 * name is "[USER/]NAME[@SNAPSHOT]". */
#pragma once

#include "server/jobs/submission.h"

typedef struct {
    int64_t environment_id;
    json_t *settings;
    Job *image_of; /* NULL if its image is yet to be looked up. */
    int64_t layer_id, saved_ms;
} Origin;

/* If it is an environment that runs, saves its layer first. Blocks. */
bool origin_bring_up_to_date(Server *server, const Actor *actor, const char *name, GError **error);

/* Clear *origin whatever the outcome. */
bool origin_find(Db *db, const Actor *actor, const char *name, Origin *origin, GError **error);

/* Gives a job its image, its layer, and those of its variables that the job does not set. */
void origin_lend(const Origin *origin, Submission *submission);

void origin_clear(Origin *origin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)
