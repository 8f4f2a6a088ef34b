/* Read-only connections, shared by all threads. */
#pragma once

#include "db/db.h"

typedef struct DbPool DbPool;

/* A borrowed connection that sees one moment, until its scope ends. Never hold one while waiting,
 * streaming or borrowing another. */
typedef struct {
    Db *db; /* NULL on failure. */
    DbPool *pool;
    int64_t client;
} DbReader;

DbPool *db_pool_new(const char *url);
void db_pool_free(DbPool *pool);

/* Charges what this thread reads from now on to a client, or with 0 to none. One client gets half
 * of the connections at most, so that its slow queries hold up only itself. */
void db_read_on_behalf_of(int64_t client);

DbReader db_read(DbPool *pool, GError **error);
void db_reader_return(DbReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DbReader, db_reader_return)

/* For a read that is a single query. */
Rows *db_pool_query(DbPool *pool, const char *sql, const DbValue *values, GError **error);
