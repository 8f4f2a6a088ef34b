#include "server/images/allowance.h"

#include "base/error.h"
#include "base/units.h"

#include <string.h>

bool allowance_of(const Config *config, Db *db, const Repository *repository, Allowance *allowance,
                  GError **error)
{
    g_autoptr(Rows) row = db_query_one(
        db,
        "SELECT coalesce(sum(size_bytes), 0) AS used, coalesce("
        " (SELECT image_quota_bytes FROM users WHERE id = $1),"
        " (SELECT image_quota_bytes FROM user_groups WHERE id = $2), $3) AS quota"
        " FROM (SELECT max(size_bytes) AS size_bytes FROM image_holdings WHERE repository_id IN"
        " (SELECT id FROM image_repositories WHERE user_id = $1 OR group_id = $2)"
        " GROUP BY digest) AS blobs",
        WITH(INT(repository->user_id), INT(repository->group_id),
             INT(repository->user_id || repository->group_id ? config->image_quota_bytes
                                                             : G_MAXINT64)),
        error, "the images' size is unknown");
    if (row) {
        *allowance = (Allowance){rows_integer(row, "used"), rows_integer(row, "quota")};
    }
    return row;
}

bool allowance_check(const Allowance *allowance, const Repository *repository, int64_t more_bytes,
                     GError **error)
{
    if (more_bytes <= 0 || more_bytes <= allowance->quota_bytes - allowance->used_bytes) {
        return true;
    }
    g_autofree char *more = size_format_rounded(more_bytes);
    g_autofree char *used = size_format_rounded(allowance->used_bytes);
    g_autofree char *quota = size_format_rounded(allowance->quota_bytes);
    return fail(error, ERROR_TOO_LARGE,
                "the images of %.*s take %s of a quota of %s, and this needs %s more; remove some, "
                "or ask an administrator to raise the quota",
                (int)strcspn(repository->name, "/"), repository->name, used, quota, more);
}
