#include "db/pool.h"

#include "base/error.h"
#include "base/lock.h"

enum {
    CONNECTIONS_MAX = 8,
    CLIENTS_CONNECTIONS_MAX = CONNECTIONS_MAX / 2,
    WAIT_US = 30 * G_USEC_PER_SEC,
};

/* A place in the pool. It connects on first use, so that an idle server stays small. */
typedef struct {
    Db *db;
} Seat;

/* A client's part of the pool, while it has readers or waits for one. */
typedef struct {
    int64_t client;
    int held, waiting;
    GCond freed;
} Share;

struct DbPool {
    char *url;
    GAsyncQueue *vacant;
    GMutex lock;        /* Guards what follows. */
    GHashTable *shares; /* By client. */
};

static _Thread_local int64_t current_client;

static void share_free(void *share)
{
    g_cond_clear(&((Share *)share)->freed);
    g_free(share);
}

static bool take_turn(DbPool *pool, int64_t client)
{
    if (!client) {
        return true;
    }
    int64_t deadline_us = g_get_monotonic_time() + WAIT_US;
    LOCK(&pool->lock);
    Share *share = g_hash_table_lookup(pool->shares, &client);
    if (!share) {
        share = g_memdup2(&(Share){client}, sizeof *share);
        g_cond_init(&share->freed);
        g_hash_table_insert(pool->shares, &share->client, share);
    }
    share->waiting++;
    while (share->held == CLIENTS_CONNECTIONS_MAX &&
           g_cond_wait_until(&share->freed, &pool->lock, deadline_us)) {
    }
    share->waiting--;
    bool has_turn = share->held < CLIENTS_CONNECTIONS_MAX;
    share->held += has_turn;
    return has_turn;
}

static void end_turn(DbPool *pool, int64_t client)
{
    if (!client) {
        return;
    }
    LOCK(&pool->lock);
    Share *share = g_hash_table_lookup(pool->shares, &client);
    g_cond_signal(&share->freed);
    if (--share->held == 0 && share->waiting == 0) {
        g_hash_table_remove(pool->shares, &client);
    }
}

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
    g_mutex_init(&pool->lock);
    pool->shares = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, share_free);
    for (int i = 0; i < CONNECTIONS_MAX; i++) {
        vacate(pool, NULL);
    }
    return pool;
}

void db_pool_free(DbPool *pool)
{
    g_async_queue_unref(pool->vacant);
    g_hash_table_unref(pool->shares);
    g_mutex_clear(&pool->lock);
    g_free(pool->url);
    g_free(pool);
}

void db_read_on_behalf_of(int64_t client)
{
    current_client = client;
}

static Db *borrow(DbPool *pool, GError **error)
{
    g_autofree Seat *seat = g_async_queue_timeout_pop(pool->vacant, WAIT_US);
    if (!seat) {
        error_set(error, ERROR_UNAVAILABLE, "the database is too busy; try again");
        return NULL;
    }
    g_autoptr(Db) db = seat->db ? seat->db : db_open(pool->url, DB_READ_ONLY, error);
    if (!db || !db_begin(db, error)) {
        vacate(pool, NULL);
        return NULL;
    }
    return g_steal_pointer(&db);
}

DbReader db_read(DbPool *pool, GError **error)
{
    if (!take_turn(pool, current_client)) {
        error_set(error, ERROR_THROTTLED,
                  "your other requests keep the database busy; send fewer at once");
        return (DbReader){0};
    }
    Db *db = borrow(pool, error);
    if (!db) {
        end_turn(pool, current_client);
    }
    return (DbReader){db, pool, current_client};
}

void db_reader_return(DbReader *reader)
{
    if (reader->db) {
        db_rollback(reader->db);
        vacate(reader->pool, g_steal_pointer(&reader->db));
        end_turn(reader->pool, reader->client);
    }
}

Rows *db_pool_query(DbPool *pool, const char *sql, const DbValue *values, GError **error)
{
    g_auto(DbReader) reader = db_read(pool, error);
    return reader.db ? db_query(reader.db, sql, values, error) : NULL;
}
