#include "server/jobs/access.h"

#include "base/error.h"

#include <inttypes.h>

bool job_find_access(Db *db, const Actor *actor, int64_t id, Access *access, GError **error)
{
    *access = ACCESS_NONE;
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT j.user_id, s.access FROM jobs j"
                                    " LEFT JOIN job_shares s ON s.job_id = j.id AND s.group_id IN"
                                    " (SELECT group_id FROM group_members WHERE user_id = $2)"
                                    " WHERE j.id = $1",
                                    WITH(INT(id), INT(actor->user_id)), error);
    while (rows && rows_next(rows)) {
        const char *shared = rows_text(rows, "access");
        if (actor->administrator || rows_integer(rows, "user_id") == actor->user_id) {
            *access = ACCESS_OWN;
        } else if (shared) {
            *access = MAX(*access, g_str_equal(shared, "operate") ? ACCESS_OPERATE : ACCESS_VIEW);
        }
    }
    return rows;
}

bool job_require_access(Db *db, const Actor *actor, int64_t id, Access needed, GError **error)
{
    Access access = ACCESS_NONE;
    if (!job_find_access(db, actor, id, &access, error)) {
        return false;
    }
    if (access == ACCESS_NONE) {
        return fail(error, ERROR_NOT_FOUND, "there is no job %" PRId64 "; see \"berth ls\"", id);
    }
    return access >= needed ||
           fail(error, ERROR_FORBIDDEN, "job %" PRId64 " is shared with you only to %s", id,
                access == ACCESS_VIEW ? "view; ask its owner for more"
                                      : "operate; only its owner can share or remove it");
}
