/* Making, showing, changing and removing datasets. */
#include "base/units.h"
#include "server/accounts/users.h"
#include "server/api/page.h"
#include "server/datasets/caches.h"
#include "server/datasets/handlers.h"
#include "server/datasets/lister.h"
#include "server/datasets/origin.h"
#include "server/datasets/provisioner.h"
#include "server/datasets/view.h"
#include "spec/dataset.h"

enum {
    NOT_GIVEN = -1
};

static const char *const tiers[] = {"disk", "memory", NULL};

typedef struct {
    const Call *call;
    char *name, *description, *owner;
    json_t *sources;
    int tier;
    int64_t cache_bytes;
    bool pinned;
} Form;

static bool read_tier(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    return field_choose(tiers, value, slot, error);
}

/* Anything less is a forgotten unit, which would turn the cache off unnoticed. */
static bool read_cache_size(const Field *field, json_t *value, void *slot, GError **error)
{
    const int64_t *bytes = slot;
    return field_size(field, value, slot, error) &&
           (*bytes == 0 || *bytes >= MIB ||
            fail(error, ERROR_INVALID,
                 "give at least 1M, with a unit as in 200G; or 0 for no limit"));
}

#define SETTINGS                                                                                   \
    {"description", field_text, offsetof(Form, description), 0, 1000},                             \
        {"cache", read_tier, offsetof(Form, tier)},                                                \
    {                                                                                              \
        "cache_size", read_cache_size, offsetof(Form, cache_bytes), 0, 1024 * TIB                  \
    }

static void form_clear(Form *form)
{
    g_free(form->name);
    g_free(form->description);
    g_free(form->owner);
    json_decref(form->sources);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Form, form_clear)

typedef struct {
    const Call *call;
    json_t *survey;
} Viewer;

static json_t *row_to_json(Db *db, Rows *row, void *data, GError **error)
{
    const Viewer *viewer = data;
    return dataset_to_json(db, viewer->call, row, viewer->survey, error);
}

bool list_datasets(Call *call, GError **error)
{
    g_autoptr(json_t) survey = caches_survey(call->server->caches);
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = DATASET_SELECT("$3") " WHERE d.name > $1 ORDER BY d.name LIMIT $2",
        .values = WITH(INT(call->actor.user_id)),
        .to_json = row_to_json,
        .data = &(Viewer){call, survey},
    };
    return call_reply_page(call, &listing, error);
}

bool get_dataset(Call *call, GError **error)
{
    return call_reply_dataset(call, 200, call->name, error);
}

static bool check_sources(const Call *call, int64_t owner_id, const json_t *given, GError **error)
{
    bool sound = origins_check(call->server, &call->actor, owner_id, given, error);
    if (!sound && error_code(*error) == ERROR_NOT_FOUND) {
        (*error)->code = ERROR_INVALID;
    }
    return sound;
}

static bool insert(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    g_autofree char *sources = json_encode(form->sources);
    int64_t id = 0;
    bool is_taken = false;
    if (!db_any(txn->db, "SELECT 1 FROM datasets WHERE name = $1", WITH(TEXT(form->name)),
                &is_taken, error) ||
        !db_next_id(txn->db, "dataset", &id, error)) {
        return false;
    }
    if (is_taken) {
        return fail(error, ERROR_CONFLICT, "there is a dataset %s already; choose another name",
                    form->name);
    }
    datasets_changed(txn);
    lister_add_after_commit(txn, id);
    return db_run(
        txn->db,
        "INSERT INTO datasets (id, name, user_id, description, sources, tier, cache_bytes,"
        " is_listing, created_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, 1, $8)",
        WITH(INT(id), TEXT(form->name), INT(form->call->actor.user_id), TEXT(form->description),
             TEXT(sources), TEXT(tiers[form->tier]), INT(form->cache_bytes), INT(txn->now_ms)),
        error);
}

bool create_dataset(Call *call, GError **error)
{
    static const Field fields[] = {
        {"name", field_dataset_name, offsetof(Form, name), 1, 63, .required = true},
        {"sources", field_dataset_sources, offsetof(Form, sources), .required = true},
        SETTINGS,
        {0},
    };
    g_auto(Form) form = {call};
    return dataset_check_mountable(call->server, error) &&
           fields_read(fields, call->body, &form, error) &&
           check_sources(call, call->actor.user_id, form.sources, error) &&
           writer_run(call->server->writer, insert, &form, error) &&
           call_reply_dataset(call, 201, form.name, error);
}

static bool begin_listing(Txn *txn, const Dataset *dataset, const json_t *sources, GError **error)
{
    if (dataset->is_listing) {
        return !sources || fail(error, ERROR_CONFLICT, "%s is being listed; wait for that to end",
                                dataset->name);
    }
    g_autofree char *text = json_encode(sources ?: dataset->sources);
    lister_add_after_commit(txn, dataset->id);
    return db_run(txn->db,
                  "UPDATE datasets SET is_listing = 1, problem = NULL, sources = $2 WHERE id = $1",
                  WITH(INT(dataset->id), TEXT(text)), error);
}

static Dataset *find_own(Txn *txn, const Call *call, GError **error)
{
    datasets_changed(txn);
    return dataset_find(txn->db, &call->actor, call->name, DATASET_OWN, error);
}

static bool update(Txn *txn, void *data, GError **error)
{
    const Form *form = data;
    const Call *call = form->call;
    bool sets_pin = json_has_value(call->body->root, "pinned");
    if ((sets_pin || form->owner) && !call->actor.administrator) {
        return fail(error, ERROR_FORBIDDEN,
                    "only an administrator can pin a dataset, or give it away");
    }
    g_autoptr(Dataset) dataset = find_own(txn, call, error);
    int64_t owner_id = 0;
    return dataset && (!form->owner || user_find_id(txn->db, form->owner, &owner_id, error)) &&
           (!form->sources || begin_listing(txn, dataset, form->sources, error)) &&
           db_run(txn->db,
                  "UPDATE datasets SET description = nullif(coalesce($2, description), ''),"
                  " tier = coalesce($3, tier), cache_bytes = coalesce($4, cache_bytes),"
                  " pinned = coalesce($5, pinned), user_id = coalesce($6, user_id)"
                  " WHERE id = $1",
                  WITH(INT(dataset->id), TEXT(form->description),
                       TEXT(form->tier == NOT_GIVEN ? NULL : tiers[form->tier]),
                       INT_IF(form->cache_bytes != NOT_GIVEN, form->cache_bytes),
                       INT_IF(sets_pin, form->pinned), INT_IF(owner_id, owner_id)),
                  error);
}

static bool check_new_sources(const Form *form, GError **error)
{
    g_autoptr(Dataset) dataset = dataset_look_up(form->call, DATASET_OWN, error);
    return dataset &&
           (form->owner || check_sources(form->call, dataset->user_id, form->sources, error));
}

bool change_dataset(Call *call, GError **error)
{
    static const Field fields[] = {
        {"sources", field_dataset_sources, offsetof(Form, sources)},
        {"pinned", field_bool, offsetof(Form, pinned)},
        {"owner", field_text, offsetof(Form, owner), 1, 100},
        SETTINGS,
        {0},
    };
    g_auto(Form) form = {call, .tier = NOT_GIVEN, .cache_bytes = NOT_GIVEN};
    if (!fields_read(fields, call->body, &form, error) ||
        (form.sources && !check_new_sources(&form, error)) ||
        !writer_run(call->server->writer, update, &form, error)) {
        return false;
    }
    if (json_has_value(call->body->root, "pinned")) {
        provisioner_apply_pins(call->server);
    }
    return get_dataset(call, error);
}

static bool refresh(Txn *txn, void *call, GError **error)
{
    g_autoptr(Dataset) dataset = find_own(txn, call, error);
    return dataset && begin_listing(txn, dataset, NULL, error);
}

bool refresh_dataset(Call *call, GError **error)
{
    return writer_run(call->server->writer, refresh, call, error) &&
           call_reply_dataset(call, 202, call->name, error);
}

static bool delete (Txn *txn, void *call, GError **error)
{
    g_autoptr(Dataset) dataset = find_own(txn, call, error);
    if (!dataset || !dataset_check_unused(txn->db, dataset, error)) {
        return false;
    }
    lister_forget_after_commit(txn, dataset->id);
    return db_run(txn->db, "DELETE FROM datasets WHERE id = $1", WITH(INT(dataset->id)), error);
}

bool remove_dataset(Call *call, GError **error)
{
    return writer_run(call->server->writer, delete, call, error) && call_reply_done(call);
}
