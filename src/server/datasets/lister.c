#include "server/datasets/lister.h"

#include "base/error.h"
#include "base/lock.h"
#include "dataset/listing.h"
#include "server/datasets/dataset.h"
#include "server/datasets/origin.h"
#include "server/datasets/provisioner.h"
#include "server/live/live.h"

#include <unistd.h>

enum {
    THREADS = 4
};

struct Lister {
    Server *server;
    GRWLock
        sweeping; /* Listings share it, from before their manifest is written until it is named. */

    GMutex lock;          /* Guards what follows, and each Task's last two members. */
    GThreadPool *threads; /* NULL once it has stopped. */
    GPtrArray *tasks;
};

typedef struct {
    Lister *lister;
    int64_t dataset_id;
    ListerProgress counts;
    bool cancelled;
} Task;

typedef struct {
    int64_t dataset_id;
    Listing *listing;
    GError *failure;
} Outcome;

static bool allow(const char *host, int port, void *task)
{
    return origin_is_allowed(((Task *)task)->lister->server, host, port);
}

static bool is_cancelled(void *data)
{
    const Task *task = data;
    LOCK(&task->lister->lock);
    return task->cancelled;
}

static void note_progress(const ListingCounts *counts, void *data)
{
    Task *task = data;
    live_announce(task->lister->server->live, TOPIC_DATASETS);
    LOCK(&task->lister->lock);
    task->counts = (ListerProgress){counts->files, counts->bytes};
}

static Listing *list(Task *task, GError **error)
{
    const Server *server = task->lister->server;
    g_autoptr(Rows) row = db_pool_query(
        server->readers, "SELECT user_id, sources FROM datasets WHERE id = $1 AND is_listing = 1",
        WITH(INT(task->dataset_id)), error);
    if (!row || !rows_next(row)) {
        return NULL;
    }
    g_autoptr(json_t) given = json_loads(rows_text(row, "sources"), 0, NULL);
    g_autoptr(GPtrArray) sources = origins_open(server, rows_integer(row, "user_id"), given, error);
    g_autofree char *folder = dataset_manifest_path(server, "");
    const ListingOptions options = {{.allow = allow, .cancelled = is_cancelled, .data = task},
                                    note_progress,
                                    server->config->dataset_files_max};
    return sources ? listing_make(sources, &options, folder, error) : NULL;
}

/* The same tree is no new version, though it may be reached by other credentials now. */
static bool add_version(Txn *txn, int64_t dataset_id, const Listing *listing, GError **error)
{
    g_autoptr(json_t) examples = json_from_strv(listing->examples);
    g_autofree char *examples_json = json_encode(examples);
    const ListingCounts *counts = &listing->counts;
    return db_run(
               txn->db,
               "UPDATE datasets SET latest = latest + 1 WHERE id = $1 AND NOT EXISTS (SELECT 1"
               " FROM dataset_versions WHERE dataset_id = $1 AND number = latest AND digest = $2)",
               WITH(INT(dataset_id), TEXT(listing->digest)), error) &&
           db_run(
               txn->db,
               "INSERT INTO dataset_versions (dataset_id, number, digest, sources, files, bytes,"
               " left_out, examples, created_ms) SELECT id, latest, $2, sources, $3, $4, $5, $6, $7"
               " FROM datasets WHERE id = $1 ON CONFLICT (dataset_id, number) DO UPDATE"
               " SET sources = excluded.sources, left_out = $5, examples = $6",
               WITH(INT(dataset_id), TEXT(listing->digest), INT(counts->files), INT(counts->bytes),
                    INT(counts->left_out), TEXT(examples_json), INT(txn->now_ms)),
               error);
}

/* Sources that cannot be listed give way to the last that could, so a typing error loses none. */
static bool record(Txn *txn, void *data, GError **error)
{
    const Outcome *outcome = data;
    g_autofree char *problem =
        outcome->failure ? g_utf8_make_valid(outcome->failure->message, -1) : NULL;
    datasets_changed(txn);
    return (!outcome->listing || add_version(txn, outcome->dataset_id, outcome->listing, error)) &&
           db_run(txn->db,
                  "UPDATE datasets SET is_listing = 0, problem = $2,"
                  " sources = coalesce((SELECT v.sources FROM dataset_versions v"
                  " WHERE v.dataset_id = $1 AND v.number = datasets.latest), sources)"
                  " WHERE id = $1",
                  WITH(INT(outcome->dataset_id), TEXT(problem)), error);
}

/* A listing may have taken hours, so it waits for a database that is full or away. */
static void record_patiently(Task *task, Outcome *outcome)
{
    for (int tries = 0; (outcome->listing || outcome->failure) && !is_cancelled(task); tries++) {
        g_autoptr(GError) error = NULL;
        if (writer_run(task->lister->server->writer, record, outcome, &error)) {
            return;
        }
        if (tries == 0) {
            g_warning("a dataset's listing waits to be recorded: %s", error->message);
        }
        g_usleep(G_USEC_PER_SEC);
    }
}

static void sweep(const Server *server)
{
    g_autofree char *folder = dataset_manifest_path(server, "");
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autoptr(Rows) named = db_pool_query(
            server->readers, "SELECT 1 FROM dataset_versions WHERE digest = $1 LIMIT 1",
            WITH(TEXT(name)), NULL);
        g_autofree char *path = dataset_manifest_path(server, name);
        if (named && rows_count(named) == 0) {
            unlink(path);
        }
    }
}

static void work(void *data, void *owner)
{
    Task *task = data;
    Lister *lister = owner;
    Outcome outcome = {task->dataset_id};
    g_rw_lock_reader_lock(&lister->sweeping);
    outcome.listing = is_cancelled(task) ? NULL : list(task, &outcome.failure);
    record_patiently(task, &outcome);
    g_rw_lock_reader_unlock(&lister->sweeping);
    g_clear_pointer(&outcome.listing, listing_free);
    g_clear_error(&outcome.failure);
    /* Else the listing that is under way will. */
    if (g_rw_lock_writer_trylock(&lister->sweeping)) {
        sweep(lister->server);
        g_rw_lock_writer_unlock(&lister->sweeping);
    }
    LOCK(&lister->lock);
    g_ptr_array_remove(lister->tasks, task);
}

static void add(Lister *lister, int64_t dataset_id, bool cancelled)
{
    LOCK(&lister->lock);
    for (guint i = 0; i < lister->tasks->len; i++) {
        Task *earlier = lister->tasks->pdata[i];
        earlier->cancelled |= earlier->dataset_id == dataset_id;
    }
    if (lister->threads) {
        Task *task = g_new(Task, 1);
        *task = (Task){lister, dataset_id, .cancelled = cancelled};
        g_ptr_array_add(lister->tasks, task);
        g_thread_pool_push(lister->threads, task, NULL);
    }
}

static void add_listing(void *context, void *id)
{
    add(((Server *)context)->lister, *(int64_t *)id, false);
}

static void add_sweep(void *context, void *id)
{
    add(((Server *)context)->lister, *(int64_t *)id, true);
}

void lister_add_after_commit(Txn *txn, int64_t dataset_id)
{
    txn_after_commit(txn, add_listing, g_memdup2(&dataset_id, sizeof dataset_id), g_free);
}

void lister_forget_after_commit(Txn *txn, int64_t dataset_id)
{
    txn_after_commit(txn, add_sweep, g_memdup2(&dataset_id, sizeof dataset_id), g_free);
}

Lister *lister_start(Server *server, GError **error)
{
    g_autoptr(Rows) interrupted =
        db_pool_query(server->readers, "SELECT id FROM datasets WHERE is_listing = 1", NULL, error);
    if (!interrupted) {
        return NULL;
    }
    Lister *lister = g_new(Lister, 1);
    *lister = (Lister){server, .threads = g_thread_pool_new(work, lister, THREADS, false, NULL),
                       .tasks = g_ptr_array_new_with_free_func(g_free)};
    g_rw_lock_init(&lister->sweeping);
    g_mutex_init(&lister->lock);
    while (rows_next(interrupted)) {
        add(lister, rows_integer(interrupted, "id"), false);
    }
    return lister;
}

ListerProgress lister_progress(Lister *lister, int64_t dataset_id)
{
    LOCK(&lister->lock);
    for (guint i = 0; i < lister->tasks->len; i++) {
        const Task *task = lister->tasks->pdata[i];
        if (task->dataset_id == dataset_id && !task->cancelled) {
            return task->counts;
        }
    }
    return (ListerProgress){0};
}

static GThreadPool *cancel_all(Lister *lister)
{
    LOCK(&lister->lock);
    for (guint i = 0; i < lister->tasks->len; i++) {
        ((Task *)lister->tasks->pdata[i])->cancelled = true;
    }
    return g_steal_pointer(&lister->threads);
}

void lister_stop(Lister *lister)
{
    g_thread_pool_free(cancel_all(lister), true, true);
}

void lister_free(Lister *lister)
{
    g_ptr_array_unref(lister->tasks);
    g_rw_lock_clear(&lister->sweeping);
    g_mutex_clear(&lister->lock);
    g_free(lister);
}
