/* Giving a leaver's data to somebody who stays. It can be run again if it was cut short. */
#include "base/fd.h"
#include "base/file.h"
#include "server/accounts/users.h"
#include "server/live/live.h"
#include "server/people/handlers.h"
#include "server/storage/home.h"
#include "server/storage/tenant.h"
#include "server/volumes/surveyor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define HOME_PREFIX "from-"

typedef struct {
    char *heir_name;
    const Call *call;
    Rows *leaver, *heir;
    json_t *given;
} Handover;

static const Field fields[] = {
    {"to", field_account_name, offsetof(Handover, heir_name), .required = true},
    {0},
};

static void handover_clear(Handover *handover)
{
    g_free(handover->heir_name);
    g_clear_pointer(&handover->leaver, rows_free);
    g_clear_pointer(&handover->heir, rows_free);
    json_decref(handover->given);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Handover, handover_clear)

static bool check_parties(Db *db, const Handover *handover, GError **error)
{
    const char *name = handover->call->name;
    if (!rows_integer(handover->leaver, "disabled")) {
        return fail(error, ERROR_CONFLICT, "disable \"%s\" first", name);
    }
    if (rows_integer(handover->heir, "disabled")) {
        return fail(error, ERROR_CONFLICT, "to: \"%s\" is disabled", handover->heir_name);
    }
    bool busy = false;
    return db_any(db,
                  "SELECT 1 FROM jobs WHERE user_id = $1"
                  " AND state IN ('pending', 'starting', 'running', 'stopping') LIMIT 1",
                  WITH(INT(rows_integer(handover->leaver, "id"))), &busy, error) &&
           (!busy ||
            fail(error, ERROR_CONFLICT,
                 "\"%s\" has jobs or environments that wait or run; stop them first", name));
}

static bool give(Txn *txn, Handover *handover, const char *kind, const char *sql, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        txn->db, sql,
        WITH(INT(rows_integer(handover->leaver, "id")), INT(rows_integer(handover->heir, "id"))),
        error);
    json_t *names = json_array();
    while (rows && rows_next(rows)) {
        json_array_append_new(names, json_text(rows_text(rows, "name")));
        if (g_str_equal(kind, "volumes")) {
            surveyor_touch(handover->call->server->surveyor, rows_integer(rows, "id"));
        }
    }
    json_object_set_new(handover->given, kind, names);
    return rows;
}

#define SOURCES_MOVED                                                                              \
    " SET sources = replace(replace(sources, '\"volume:home/', $2 || '/'),"                        \
    " '\"volume:home\"', $2 || '\"')"

/* Or "home" would come to mean the heir's own, for all with whom a dataset is shared. */
static bool redirect_sources(Txn *txn, const Handover *handover, GError **error)
{
    g_autofree char *moved = g_strconcat("\"volume:home/" HOME_PREFIX, handover->call->name, NULL);
    const DbValue *values = WITH(INT(rows_integer(handover->leaver, "id")), TEXT(moved));
    return db_run(txn->db, "UPDATE datasets" SOURCES_MOVED " WHERE user_id = $1", values, error) &&
           db_run(txn->db,
                  "UPDATE label_projects SET source = substr($2, 2) || substr(source, 12)"
                  " WHERE user_id = $1 AND substr(source || '/', 1, 12) = 'volume:home/'",
                  values, error) &&
           db_run(txn->db,
                  "UPDATE dataset_versions" SOURCES_MOVED
                  " WHERE dataset_id IN (SELECT id FROM datasets WHERE user_id = $1)",
                  values, error);
}

/* The files in a volume keep their uid, and are reached through the volume's group. */
static bool give_records(Txn *txn, void *data, GError **error)
{
    Handover *handover = data;
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    live_announce_after_commit(txn, TOPIC_VOLUMES);
    live_announce_after_commit(txn, TOPIC_DATASETS);
    live_announce_after_commit(txn, TOPIC_ARTIFACTS);
    return (handover->leaver = user_find(txn->db, handover->call->name, error)) &&
           (handover->heir = user_find(txn->db, handover->heir_name, error)) &&
           check_parties(txn->db, handover, error) && redirect_sources(txn, handover, error) &&
           give(txn, handover, "volumes",
                "UPDATE volumes SET user_id = $2, is_shared = 1 WHERE user_id = $1 AND is_home = 0"
                " RETURNING id, name",
                error) &&
           give(txn, handover, "datasets",
                "UPDATE datasets SET user_id = $2 WHERE user_id = $1 RETURNING name", error) &&
           give(txn, handover, "models",
                "UPDATE artifacts SET user_id = $2 WHERE user_id = $1 AND kind = 'model'"
                " RETURNING name",
                error) &&
           give(txn, handover, "label_projects",
                "UPDATE label_projects SET user_id = $2 WHERE user_id = $1 RETURNING name",
                error) &&
           give(txn, handover, "templates",
                "UPDATE artifacts SET user_id = $2 WHERE user_id = $1 AND kind = 'template'"
                " RETURNING name",
                error) &&
           give(txn, handover, "repositories",
                "UPDATE image_repositories SET user_id = $2 WHERE user_id = $1 RETURNING name",
                error);
}

static char *home_of(const Server *server, Rows *user)
{
    return home_path_of(server, rows_integer(user, "id"), rows_text(user, "name"));
}

/* Its owner changes while it is still out of the heir's reach. */
static bool give_home(const Server *server, Handover *handover, GError **error)
{
    const Uid heir = {rows_integer(handover->heir, "uid"), rows_integer(handover->heir, "gid")};
    g_autofree char *old = home_of(server, handover->leaver),
                    *home = home_of(server, handover->heir);
    g_autofree char *name = g_strconcat(HOME_PREFIX, handover->call->name, NULL);
    g_autofree char *new = g_build_filename(home, name, NULL);
    json_object_set_new(handover->given, "home", json_null());
    if (rmdir(old) == 0 || errno == ENOENT) {
        return true;
    }
    if (!folder_make(home, 0700, error) || !folder_hand_over(server, home, heir, error)) {
        return false;
    }
    if (faccessat(AT_FDCWD, new, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
        return fail(error, ERROR_CONFLICT,
                    "the home of \"%s\" has a %s; rename that, and try again", handover->heir_name,
                    name);
    }
    json_object_set_new(handover->given, "home", json_string(name));
    return folder_hand_over(server, old, heir, error) &&
           (rename(old, new) == 0 || fail_errno(error, "cannot move %s", old));
}

bool hand_over_user(Call *call, GError **error)
{
    g_auto(Handover) handover = {.call = call, .given = json_object()};
    return fields_read(fields, call->body, &handover, error) &&
           writer_run(call->server->writer, give_records, &handover, error) &&
           give_home(call->server, &handover, error) &&
           call_reply(call, 200, json_incref(handover.given));
}
