#include "server/site/janitor.h"

#include "base/file.h"
#include "base/lock.h"
#include "server/accounts/sessions.h"
#include "server/backup/retention.h"
#include "server/checkpoints/sweep.h"
#include "server/environments/layers.h"
#include "server/images/fetcher.h"
#include "server/registry/leases.h"
#include "server/site/state_folder.h"
#include "server/storage/snapshots.h"

#define SWEEP_INTERVAL_US G_TIME_SPAN_HOUR
#define PRUNE_RETRY_US (250 * G_TIME_SPAN_MILLISECOND)

struct Janitor {
    Server *server;
    GThread *thread;
    bool prune_is_due; /* The thread's own. */
    GMutex lock;       /* Guards what follows. */
    int holds;
    GCond woken;
    gint64 sweep_at_us;
    bool has_trash, stopping;
};

static bool forget_trash(Txn *txn, void *data, GError **error)
{
    const GPtrArray *paths = data;
    for (guint i = 0; i < paths->len; i++) {
        if (!db_run(txn->db, "DELETE FROM trash WHERE path = $1", WITH(TEXT(paths->pdata[i])),
                    error)) {
            return false;
        }
    }
    return true;
}

/* What cannot be deleted stays listed, for the next time. */
static bool empty_trash(const Server *server, GError **error)
{
    g_autoptr(Rows) rows = db_pool_query(server->readers, "SELECT path FROM trash", NULL, error);
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    while (rows && rows_next(rows)) {
        const char *listed = rows_text(rows, "path");
        g_autofree char *path =
            g_path_is_absolute(listed) ? g_strdup(listed) : state_path(server->state, "%s", listed);
        g_autoptr(GError) failure = NULL;
        if (tree_remove(path, &failure)) {
            g_ptr_array_add(gone, (char *)listed);
        } else {
            g_warning("%s", failure->message);
        }
    }
    return rows && (gone->len == 0 || writer_run(server->writer, forget_trash, gone, error));
}

/* Returns false when it is time to stop. */
static bool await_work(Janitor *janitor, bool *sweep)
{
    LOCK(&janitor->lock);
    gint64 retry_us = janitor->prune_is_due ? g_get_monotonic_time() + PRUNE_RETRY_US : G_MAXINT64;
    while (!janitor->stopping && !janitor->has_trash &&
           g_get_monotonic_time() < MIN(janitor->sweep_at_us, retry_us)) {
        g_cond_wait_until(&janitor->woken, &janitor->lock, MIN(janitor->sweep_at_us, retry_us));
    }
    while (!janitor->stopping && janitor->holds > 0) {
        g_cond_wait(&janitor->woken, &janitor->lock);
    }
    janitor->has_trash = false;
    *sweep = g_get_monotonic_time() >= janitor->sweep_at_us;
    if (*sweep) {
        janitor->sweep_at_us = g_get_monotonic_time() + SWEEP_INTERVAL_US;
    }
    return !janitor->stopping;
}

static bool tidy(Janitor *janitor, bool sweep, GError **error)
{
    const Server *server = janitor->server;
    bool prune = sweep || janitor->prune_is_due;
    janitor->prune_is_due = false;
    return empty_trash(server, error) &&
           (!sweep || (writer_run(server->writer, snapshots_expire, NULL, error) &&
                       writer_run(server->writer, sessions_expire, NULL, error) &&
                       writer_run(server->writer, layers_sweep, NULL, error) &&
                       writer_run(server->writer, leases_expire, NULL, error) &&
                       checkpoints_sweep(server, error) && retention_sweep(server, error))) &&
           (!prune || image_fetcher_prune(server->fetcher, &janitor->prune_is_due, error));
}

static void *work(void *data)
{
    Janitor *janitor = data;
    for (bool sweep = false; await_work(janitor, &sweep);) {
        g_autoptr(GError) error = NULL;
        if (!tidy(janitor, sweep, &error)) {
            g_message("tidying is put off: %s", error->message);
        }
    }
    return NULL;
}

Janitor *janitor_new(Server *server)
{
    Janitor *janitor = g_new0(Janitor, 1);
    janitor->server = server;
    g_mutex_init(&janitor->lock);
    g_cond_init(&janitor->woken);
    return janitor;
}

void janitor_start(Janitor *janitor)
{
    janitor->thread = g_thread_new("janitor", work, janitor);
}

void janitor_free(Janitor *janitor)
{
    g_mutex_lock(&janitor->lock);
    janitor->stopping = true;
    g_cond_signal(&janitor->woken);
    g_mutex_unlock(&janitor->lock);
    g_clear_pointer(&janitor->thread, g_thread_join);
    g_cond_clear(&janitor->woken);
    g_mutex_clear(&janitor->lock);
    g_free(janitor);
}

void janitor_hold(Janitor *janitor)
{
    LOCK(&janitor->lock);
    janitor->holds++;
}

void janitor_release(Janitor *janitor)
{
    LOCK(&janitor->lock);
    janitor->holds--;
    g_cond_signal(&janitor->woken);
}

static void wake(void *context, void *sweep)
{
    Janitor *janitor = ((Server *)context)->janitor;
    LOCK(&janitor->lock);
    janitor->has_trash = true;
    if (sweep) {
        janitor->sweep_at_us = 0;
    }
    g_cond_signal(&janitor->woken);
}

bool janitor_discard(Txn *txn, const char *path, GError **error)
{
    txn_after_commit(txn, wake, GINT_TO_POINTER(false), NULL);
    return db_run(txn->db, "INSERT INTO trash (path) VALUES ($1) ON CONFLICT DO NOTHING",
                  WITH(TEXT(path)), error);
}

void janitor_sweep_after_commit(Txn *txn)
{
    txn_after_commit(txn, wake, GINT_TO_POINTER(true), NULL);
}

void janitor_sweep(Server *server)
{
    wake(server, GINT_TO_POINTER(true));
}
