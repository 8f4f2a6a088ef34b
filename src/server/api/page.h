/* Listings come in pages, by key rather than by position, so that rows which are added or removed
 * meanwhile cause no repeats or gaps. */
#pragma once

#include "server/api/call.h"

typedef enum {
    PAGE_BY_NAME, /* The query has a column "name". */
    PAGE_BY_ID,   /* It has a column "id". */
    PAGE_BY_ID_DESCENDING,
} PageKey;

typedef json_t *RowToJson(Db *db, Rows *row, void *data, GError **error);

typedef struct {
    PageKey key;
    /* $1 is the key to go on after, and $2 the limit. `values` (optional) follow from $3. */
    const char *sql;
    const char *count_sql; /* Optional: gives the page a `total`, from a column of that name. */
    int64_t skipped;       /* By an OFFSET in `sql`. */
    const DbValue *values;
    RowToJson *to_json;
    void *data;
    int64_t limit_max; /* If not 0, pages are no longer than this, whatever was asked for. */
} Listing;

/* Replies with the page that the call's `limit` and `after` ask for. */
bool call_reply_page(Call *call, const Listing *listing, GError **error);
