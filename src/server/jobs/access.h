/* Who may do what with a job. Its owner and administrators may do anything; others, what has been
 * shared with one of their groups. */
#pragma once

#include "db/db.h"
#include "server/accounts/actor.h"

typedef enum {
    ACCESS_NONE,
    ACCESS_VIEW,    /* Its spec, history and log. */
    ACCESS_OPERATE, /* Also stop, restart, clone, exec and its files. */
    ACCESS_OWN,     /* Also share and remove. */
} Access;

bool job_find_access(Db *db, const Actor *actor, int64_t id, Access *access, GError **error);

/* A job that the actor may not see is ERROR_NOT_FOUND, like one that does not exist. */
bool job_require_access(Db *db, const Actor *actor, int64_t id, Access needed, GError **error);

/* A condition that the job `j` is one that the user with this id (a placeholder) may see. */
#define JOB_IS_VISIBLE_TO(user_id)                                                                 \
    "(j.user_id = " user_id " OR j.id IN (SELECT s.job_id FROM job_shares s"                       \
    " JOIN group_members m ON m.group_id = s.group_id WHERE m.user_id = " user_id "))"
