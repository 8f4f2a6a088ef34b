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

bool host_has_gid(gid_t gid)
{
    char text[HOST_ENTRY_BYTES];
    struct group entry, *found = NULL;
    return getgrgid_r(gid, &entry, text, sizeof text, &found) == ERANGE || found;
}

char *host_group_name(gid_t gid)
{
    char text[HOST_ENTRY_BYTES];
    struct group entry, *found = NULL;
    getgrgid_r(gid, &entry, text, sizeof text, &found);
    return found ? g_strdup(found->gr_name) : NULL;
}
