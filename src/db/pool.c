#include "db/pool.h"

#include "base/error.h"

enum {
    CONNECTIONS_MAX = 8,
    WAIT_US = 30 * G_USEC_PER_SEC,
};

/* A place in the pool. It connects on first use, so that an idle server stays small. */
typedef struct {
    Db *db;
} Seat;

struct DbPool {
    char *url;
    GAsyncQueue *vacant;
};

static void seat_free(void *data)
{
    Seat *seat = data;
    g_clear_pointer(&seat->db, db_close);
    g_free(seat);
}

static void vacate(DbPool *pool, Db *db)
{
    Seat *seat = g_new(Seat, 1);
    seat->db = db;
    /* At the front, so that the same few connections are used and stay warm. */
    g_async_queue_push_front(pool->vacant, seat);
}

DbPool *db_pool_new(const char *url)
{
    DbPool *pool = g_new0(DbPool, 1);
    pool->url = g_strdup(url);
    pool->vacant = g_async_queue_new_full(seat_free);
    for (int i = 0; i < CONNECTIONS_MAX; i++) {
        vacate(pool, NULL);
    }
    return pool;
}

void db_pool_free(DbPool *pool)
{
    g_async_queue_unref(pool->vacant);
    g_free(pool->url);
    g_free(pool);
}

DbReader db_read(DbPool *pool, GError **error)
{
    g_autofree Seat *seat = g_async_queue_timeout_pop(pool->vacant, WAIT_US);
    if (!seat) {
        error_set(error, ERROR_UNAVAILABLE, "the database is too busy; try again");
        return (DbReader){0};
    }
    g_autoptr(Db) db = seat->db ? seat->db : db_open(pool->url, DB_READ_ONLY, error);
    if (!db || !db_begin(db, error)) {
        vacate(pool, NULL);
        return (DbReader){0};
    }
    return (DbReader){g_steal_pointer(&db), pool};
}

void db_reader_return(DbReader *reader)
{
    if (reader->db) {
        db_rollback(reader->db);
        vacate(reader->pool, g_steal_pointer(&reader->db));
    }
}

Rows *db_pool_query(DbPool *pool, const char *sql, const DbValue *values, GError **error)
{
    g_auto(DbReader) reader = db_read(pool, error);
    return reader.db ? db_query(reader.db, sql, values, error) : NULL;
}
