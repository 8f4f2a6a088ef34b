#include "server/api/page.h"

#include <inttypes.h>

enum {
    LIMIT_DEFAULT = 100,
    LIMIT_MAX = 1000,
};

static GArray *page_values(const Call *call, const Listing *listing, int64_t limit, GError **error)
{
    const char *after = call_query(call, "after");
    int64_t after_id = listing->key == PAGE_BY_ID_DESCENDING ? G_MAXINT64 : 0;
    if (listing->key != PAGE_BY_NAME &&
        !call_query_integer(call, "after", 0, G_MAXINT64, &after_id, error)) {
        return NULL;
    }
    /* The row past the limit shows whether another page follows. */
    const DbValue first[] = {
        listing->key == PAGE_BY_NAME ? TEXT(after ? after : "") : INT(after_id),
        INT(limit + 1),
    };
    GArray *values = g_array_new(true, true, sizeof(DbValue));
    g_array_append_vals(values, first, G_N_ELEMENTS(first));
    for (const DbValue *value = listing->values; value && value->type != DB_END; value++) {
        g_array_append_vals(values, value, 1);
    }
    return values;
}

static json_t *read_page(Db *db, const Listing *listing, const GArray *values, size_t limit,
                         GError **error)
{
    g_autoptr(Rows) rows = db_query(db, listing->sql, (const DbValue *)values->data, error);
    if (!rows) {
        return NULL;
    }
    g_autoptr(json_t) items = json_array();
    while (json_array_size(items) < limit && rows_next(rows)) {
        json_t *item = listing->to_json(db, rows, listing->data, error);
        if (!item) {
            return NULL;
        }
        json_array_append_new(items, item);
    }
    g_autofree char *next = NULL;
    if (rows_count(rows) > limit) {
        next = listing->key == PAGE_BY_NAME ? g_strdup(rows_text(rows, "name"))
                                            : g_strdup_printf("%" PRId64, rows_integer(rows, "id"));
    }
    return json_pack("{sO ss?}", "items", items, "next", next);
}

static bool add_total(const Call *call, Db *db, const Listing *listing, const GArray *values,
                      json_t *page, GError **error)
{
    /* A search that finds little has just read every row, and need not do so again. */
    if (!call_query(call, "after") && !listing->skipped && !json_has_value(page, "next")) {
        size_t all = json_array_size(json_object_get(page, "items"));
        json_object_set_new(page, "total", json_integer((json_int_t)all));
        return true;
    }
    g_autoptr(Rows) count = db_query_one(db, listing->count_sql, (const DbValue *)values->data,
                                         error, "nothing was counted");
    if (count) {
        json_object_set_new(page, "total", json_integer(rows_integer(count, "total")));
    }
    return count;
}

bool call_reply_page(Call *call, const Listing *listing, GError **error)
{
    int64_t limit = LIMIT_DEFAULT;
    if (!call_query_integer(call, "limit", 1, LIMIT_MAX, &limit, error)) {
        return false;
    }
    limit = listing->limit_max ? MIN(limit, listing->limit_max) : limit;
    g_autoptr(GArray) values = page_values(call, listing, limit, error);
    if (!values) {
        return false;
    }
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(json_t) page = reader.db ? read_page(reader.db, listing, values, limit, error) : NULL;
    return page &&
           (!listing->count_sql || add_total(call, reader.db, listing, values, page, error)) &&
           call_reply(call, 200, g_steal_pointer(&page));
}
