#include "server/tickets/wish.h"

#include "base/error.h"
#include "base/units.h"
#include "server/accounts/groups.h"
#include "server/live/live.h"
#include "server/policy/handlers.h"
#include "server/policy/rules.h"
#include "server/volumes/volume.h"

typedef struct {
    char *volume;
    int64_t max_bytes, max_files;
} Storage;

static const Field storage_fields[] = {
    {"volume", field_text, offsetof(Storage, volume), 1, 100, .required = true},
    {"max_size", field_size, offsetof(Storage, max_bytes), 1, TIB * 1024 * 1024},
    {"max_files", field_integer, offsetof(Storage, max_files), 1, TIB},
    {0},
};

static void storage_clear(Storage *storage)
{
    g_free(storage->volume);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Storage, storage_clear)

static bool is_for(const json_t *wish, const char *kind)
{
    return g_strcmp0(json_get_text(wish, "kind"), kind) == 0;
}

static json_t *terms_of(const json_t *wish)
{
    json_t *terms = json_deep_copy(wish);
    json_object_del(terms, "kind");
    return terms;
}

static bool settle_quota(Db *db, const Actor *asker, json_t *wish, GError **error)
{
    const char *group = json_get_text(wish, "group");
    g_autoptr(json_t) own = group_names_of_user(db, asker->user_id, error);
    g_auto(GStrv) groups = json_to_strv(own);
    if (!own) {
        return false;
    }
    if (json_object_get(wish, "user") ||
        (group && !g_strv_contains((const char *const *)groups, group))) {
        return fail(error, ERROR_FORBIDDEN, "ask for yourself, or for a group that you are in");
    }
    if (json_object_size(wish) == 1U + !!group + json_has_value(wish, "pool")) {
        return fail(error, ERROR_INVALID, "say how much, such as with max_gpus");
    }
    if (!group) {
        json_object_set_new(wish, "user", json_string(asker->name));
    }
    g_autoptr(json_t) terms = terms_of(wish);
    return quota_check_change(db, &(Document){.root = terms}, error);
}

static bool read_storage(const json_t *wish, Storage *storage, GError **error)
{
    g_autoptr(json_t) terms = terms_of(wish);
    return fields_read(storage_fields, &(Document){.root = terms}, storage, error) &&
           (storage->max_bytes || storage->max_files ||
            fail(error, ERROR_INVALID, "say how much, with max_size or max_files"));
}

static bool settle_storage(const Server *server, Db *db, const Actor *asker, json_t *wish,
                           GError **error)
{
    g_auto(Storage) storage = {0};
    g_autoptr(Volume) volume =
        read_storage(wish, &storage, error)
            ? volume_find(server, db, asker, storage.volume, VOLUME_WRITE, error)
            : NULL;
    if (volume && g_str_equal(volume->name, VOLUME_HOME)) {
        json_object_set_new(wish, "volume", json_sprintf("%s/" VOLUME_HOME, asker->name));
    }
    return volume && volume_require_folder(volume, error);
}

bool wish_settle(const Server *server, Db *db, const Actor *asker, json_t *wish, GError **error)
{
    return is_for(wish, "quota") ? settle_quota(db, asker, wish, error)
           : is_for(wish, "storage")
               ? settle_storage(server, db, asker, wish, error)
               : (is_for(wish, "urgent") && json_object_size(wish) == 1) ||
                     fail(error, ERROR_INVALID,
                          "give a kind: quota or storage with their amounts, or urgent alone");
}

static bool grant_storage(Txn *txn, const json_t *wish, GError **error)
{
    g_auto(Storage) storage = {0};
    g_autoptr(Rows) volume =
        read_storage(wish, &storage, error)
            ? db_query_one(txn->db,
                           "UPDATE volumes SET max_bytes = coalesce($2, max_bytes),"
                           " max_files = coalesce($3, max_files) WHERE name = $1 RETURNING id",
                           WITH(TEXT(storage.volume), INT_IF(storage.max_bytes, storage.max_bytes),
                                INT_IF(storage.max_files, storage.max_files)),
                           error, "the volume %s has been removed", storage.volume)
            : NULL;
    live_announce_after_commit(txn, TOPIC_VOLUMES);
    return volume;
}

bool wish_grant(Txn *txn, const char *asker, const json_t *wish, GError **error)
{
    if (is_for(wish, "quota")) {
        g_autoptr(json_t) terms = terms_of(wish);
        return quota_change(txn, &(Document){.root = terms}, error);
    }
    if (is_for(wish, "storage")) {
        return grant_storage(txn, wish, error);
    }
    live_announce_after_commit(txn, TOPIC_ACCOUNTS);
    return db_run(txn->db, "UPDATE users SET urgent = 1 WHERE name = $1", WITH(TEXT(asker)), error);
}

/* A volume that has been removed has none. */
static json_t *limits_of_volume(const Server *server, Db *db, const char *name)
{
    g_autoptr(Volume) volume =
        volume_find(server, db, &(Actor){.administrator = true}, name, VOLUME_READ, NULL);
    const Usage quota = volume ? volume->quota : (Usage){0};
    g_autofree char *size = quota.bytes ? size_format(quota.bytes) : NULL;
    return json_pack("{ss? so}", "max_size", size, "max_files", json_integer_or_null(quota.files));
}

json_t *wish_present_limits(const Server *server, Db *db, const json_t *wish, GError **error)
{
    static const char *const naming[] = {"user", "group", "pool", "volume", NULL};
    g_autoptr(json_t) terms = terms_of(wish);
    g_autoptr(json_t) all =
        is_for(wish, "quota")     ? quota_find_stored(db, &(Document){.root = terms}, error)
        : is_for(wish, "storage") ? limits_of_volume(server, db, json_get_text(wish, "volume"))
                                  : json_object();
    json_t *limits = all ? json_object() : NULL, *asked = NULL;
    const char *key = NULL;
    json_object_foreach (terms, key, asked) {
        if (!g_strv_contains(naming, key)) {
            json_object_set(limits, key, json_object_get(all, key) ?: json_null());
        }
    }
    return limits;
}
