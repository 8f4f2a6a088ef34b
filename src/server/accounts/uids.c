#include "server/accounts/uids.h"

#include "base/error.h"
#include "base/file.h"
#include "server/accounts/host_accounts.h"
#include "server/accounts/host_groups.h"
#include "server/server.h"

#include <string.h>

enum {
    /* Above login accounts and systemd's dynamic users, and below the subordinate ranges that
     * useradd gives out from 100000. */
    FIRST_ALLOCATED = 70000,
};

static bool find_holder(Db *db, const char *name, int64_t uid, char **holder, GError **error)
{
    g_autoptr(Rows) rows = db_query(db, "SELECT name FROM users WHERE uid = $1 AND name <> $2",
                                    WITH(INT(uid), TEXT(name)), error);
    if (!rows) {
        return false;
    }
    *holder = rows_next(rows) ? g_strdup(rows_text(rows, "name")) : NULL;
    return true;
}

static bool allocate(Db *db, const char *name, Uid *chosen, GError **error)
{
    for (;;) {
        int64_t number = 0;
        g_autofree char *holder = NULL;
        if (!db_next_id(db, "uid", &number, error) ||
            !find_holder(db, name, FIRST_ALLOCATED + number, &holder, error)) {
            return false;
        }
        HostAccount storage;
        uid_t uid = FIRST_ALLOCATED + number;
        if (!holder && !host_account_by_uid(&storage, uid)) {
            *chosen = (Uid){uid, uid};
            return true;
        }
    }
}

bool uid_choose(Db *db, const char *name, int64_t wanted, Uid *chosen, GError **error)
{
    if (wanted == UID_FRESH) {
        return allocate(db, name, chosen, error);
    }
    HostAccount storage;
    const struct passwd *account =
        wanted ? host_account_by_uid(&storage, wanted) : host_account_by_name(&storage, name);
    if (!wanted && (!account || account->pw_uid == 0)) {
        return allocate(db, name, chosen, error);
    }
    uid_t uid = wanted ? wanted : account->pw_uid;
    g_autofree char *holder = NULL;
    if (!find_holder(db, name, uid, &holder, error)) {
        return false;
    }
    if (holder) {
        return fail(error, ERROR_CONFLICT, "uid: %u belongs to the user \"%s\"; give another", uid,
                    holder);
    }
    *chosen = (Uid){uid, account && account->pw_gid != 0 ? account->pw_gid : uid};
    return true;
}

bool gid_allocate(Db *db, gid_t *gid, GError **error)
{
    for (bool is_taken = true; is_taken;) {
        Uid unused = {0};
        if (!allocate(db, "", &unused, error) ||
            !db_any(db,
                    "SELECT 1 FROM users WHERE gid = $1 UNION SELECT 1 FROM volumes WHERE gid = $1",
                    WITH(INT(unused.gid)), &is_taken, error)) {
            return false;
        }
        g_autofree char *machines_name = host_group_name(unused.gid);
        is_taken |= machines_name != NULL;
        *gid = unused.gid;
    }
    return true;
}

static char *from_directory(const Server *server, uid_t uid, const char *column)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Rows) user =
        server->config->directory
            ? db_pool_query(server->readers, "SELECT home, gids FROM users WHERE uid = $1",
                            WITH(INT(uid)), &problem)
            : NULL;
    if (problem) {
        g_warning("cannot look up uid %u: %s", uid, problem->message);
    }
    return user && rows_next(user) ? g_strdup(rows_text(user, column)) : NULL;
}

char *uid_shared_home(const Server *server, uid_t uid)
{
    g_autofree char *given = from_directory(server, uid, "home");
    g_autofree char *home = given ? g_canonicalize_filename(given, "/") : NULL;
    for (char **share = server->config->shares; home && *share; share++) {
        /* It goes into /etc/passwd. */
        if (path_is_within(home, *share) && !strpbrk(home, ":\n")) {
            return g_steal_pointer(&home);
        }
    }
    return NULL;
}

GArray *uid_groups(const Server *server, Uid identity)
{
    GArray *groups = g_array_new(false, false, sizeof(gid_t));
    g_autofree char *listed = from_directory(server, identity.uid, "gids");
    for (char *rest = listed; rest && *rest && groups->len < UID_GROUPS_MAX;) {
        gid_t gid = g_ascii_strtoull(rest, &rest, 10);
        g_array_append_val(groups, gid);
    }
    host_groups_append(server->host_groups, identity, groups);
    return groups;
}
