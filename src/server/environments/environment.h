/* An environment's record, and the only code that reads and writes its row.
 *
 * An environment is what lasts between the jobs that run it: settings, an image and a saved
 * writable layer. Each start is a new job of one worker with no command, and the latest job's state
 * is the environment's. One that has been removed keeps its record, so that it can be recreated. */
#pragma once

#include "server/accounts/actor.h"
#include "server/jobs/job.h"

typedef enum {
    WARNING_NONE,
    WARNING_IDLE,
    WARNING_AGE,
} Warning;

typedef struct {
    int64_t id, user_id;
    char *user, *name;
    int64_t created_ms, removed_ms;

    /* For its next start. The amounts and the image are what the spec was last admitted as. */
    json_t *spec;
    Resources amounts;
    char *image;
    int64_t image_job_id; /* Whose very image it keeps; 0 to look the image up again. */

    Job *job; /* The latest. */

    int64_t layer_id;     /* 0 until something has been saved. */
    int64_t first_job_id; /* What an earlier job saves is from before a restore, and is dropped. */
    int64_t saved_ms;     /* When the reading of that layer began. */
    char *save_problem;   /* If the last try failed. */

    int64_t extended_ms; /* The policy leaves it alone until then. */
    Warning warning;
    int64_t stops_ms; /* With a warning, unless the policy only warns. */
} Environment;

/* What environment_from_row() reads. The environment is `e` and its owner `u`. */
#define ENVIRONMENT_SELECT                                                                         \
    "SELECT e.*, u.name AS user_name FROM environments e JOIN users u ON u.id = e.user_id"

Environment *environment_from_row(Db *db, Rows *row, GError **error);
Environment *environment_load(Db *db, int64_t id, GError **error);

/* `name` is "NAME", or "USER/NAME" for an administrator. Another's is ERROR_NOT_FOUND. */
Environment *environment_find(Db *db, const Actor *actor, const char *name, GError **error);

/* The same, but failing that, the last of that name to have been removed. */
Environment *environment_find_past(Db *db, const Actor *actor, const char *name, GError **error);

/* Adds its row, or brings that up to date. */
bool environment_store(Txn *txn, const Environment *environment, GError **error);

/* On whose behalf its jobs are submitted. */
bool environment_owner(Db *db, const Environment *environment, Actor *owner, GError **error);

/* NULL for WARNING_NONE. */
const char *warning_name(Warning warning);

void environment_free(Environment *environment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Environment, environment_free)
