#include "server/accounts/host_accounts.h"

#include <errno.h>
#include <glib.h>
#include <grp.h>

const struct passwd *host_account_by_name(HostAccount *storage, const char *name)
{
    struct passwd *found = NULL;
    getpwnam_r(name, &storage->entry, storage->text, sizeof storage->text, &found);
    return found;
}

const struct passwd *host_account_by_uid(HostAccount *storage, uid_t uid)
{
    struct passwd *found = NULL;
    getpwuid_r(uid, &storage->entry, storage->text, sizeof storage->text, &found);
    return found;
}

/* A group's entry lists its members, so it has no greatest size. */
char *host_group_name(gid_t gid)
{
    for (size_t size = HOST_ENTRY_BYTES;; size *= 2) {
        g_autofree char *text = g_malloc(size);
        struct group entry, *found = NULL;
        if (getgrgid_r(gid, &entry, text, size, &found) != ERANGE) {
            return found ? g_strdup(found->gr_name) : NULL;
        }
    }
}
