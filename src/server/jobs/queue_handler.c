#include "server/jobs/access.h"
#include "server/jobs/handlers.h"
#include "server/jobs/outlook.h"

enum {
    ROWS_BY_DEFAULT = 200
};

/* The set of ids of pending jobs that the caller may see and that have shares. */
static GHashTable *find_shared(const Call *call, GError **error)
{
    g_autoptr(Rows) rows = db_pool_query(call->server->readers,
                                         "SELECT j.id FROM job_shares shared CROSS JOIN jobs j"
                                         " WHERE j.id = shared.job_id AND j.state = 'pending'"
                                         " AND " JOB_IS_VISIBLE_TO("$1"),
                                         WITH(INT(call->actor.user_id)), error);
    if (!rows) {
        return NULL;
    }
    GHashTable *ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    while (rows_next(rows)) {
        int64_t id = rows_integer(rows, "id");
        g_hash_table_add(ids, g_memdup2(&id, sizeof id));
    }
    return ids;
}

static json_t *row_to_json(const OutlookRow *row, size_t position, bool visible)
{
    static const char *const private_keys[] = {"job", "name", "user", "group", "reason"};
    json_t *item = json_copy(row->item);
    if (row->in_line) {
        json_object_set_new(item, "position", json_integer((json_int_t)position));
    }
    for (size_t i = 0; !visible && i < G_N_ELEMENTS(private_keys); i++) {
        json_object_set_new(item, private_keys[i], json_null());
    }
    return item;
}

static int64_t count_waiting(const Outlook *outlook, const char *pool)
{
    int64_t total = 0;
    const char *name = NULL;
    json_t *count = NULL;
    json_object_foreach (outlook->totals, name, count) {
        total += !pool || g_str_equal(pool, name) ? json_integer_value(count) : 0;
    }
    return total;
}

bool get_queue(Call *call, GError **error)
{
    const char *pool = call_query(call, "pool");
    int64_t limit = ROWS_BY_DEFAULT;
    if (!call_query_integer(call, "limit", 1, OUTLOOK_ROWS_MAX, &limit, error)) {
        return false;
    }
    g_autoptr(Outlook) outlook = lookout_see(call->server->lookout, error);
    g_autoptr(GHashTable) shared = outlook ? find_shared(call, error) : NULL;
    if (!shared) {
        return false;
    }
    if (pool && !json_object_get(outlook->totals, pool)) {
        return fail(error, ERROR_NOT_FOUND, "there is no pool \"%.64s\"; see \"berth pool ls\"",
                    pool);
    }
    json_t *items = json_array();
    for (guint i = 0; i < outlook->rows->len && json_array_size(items) < (size_t)limit; i++) {
        const OutlookRow *row = &g_array_index(outlook->rows, OutlookRow, i);
        if (!pool || g_strcmp0(pool, json_get_text(row->item, "pool")) == 0) {
            bool visible = call->actor.administrator || row->user_id == call->actor.user_id ||
                           g_hash_table_contains(shared, &row->job);
            json_array_append_new(items, row_to_json(row, json_array_size(items) + 1, visible));
        }
    }
    return call_reply(
        call, 200,
        json_pack("{sI so}", "total", (json_int_t)count_waiting(outlook, pool), "items", items));
}
