/* The storage quota. An owner pays once for each blob in its repositories, as it was pushed, and
 * for what its unfinished pushes have brought. The site's own repositories have no limit. */
#pragma once

#include "server/images/repository.h"
#include "server/site/config.h"

typedef struct {
    int64_t used_bytes, quota_bytes;
} Allowance;

/* Of the repository's owner. */
bool allowance_of(const Config *config, Db *db, const Repository *repository, Allowance *allowance,
                  GError **error);

/* ERROR_TOO_LARGE if so many more bytes would pass the quota. */
bool allowance_check(const Allowance *allowance, const Repository *repository, int64_t more_bytes,
                     GError **error);
