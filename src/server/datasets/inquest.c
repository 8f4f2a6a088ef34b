#include "server/datasets/inquest.h"

#include "base/clock.h"
#include "server/datasets/caches.h"
#include "server/datasets/uses.h"
#include "server/runner/report.h"

#include <string.h>

enum {
    THREADS = 16
};

struct Inquests {
    Server *server;
    GThreadPool *threads;
};

typedef struct {
    Job *job;
    bool has_ended;
    Ending ending;
} Inquest;

static void inquest_free(void *data)
{
    Inquest *inquest = data;
    job_unref(inquest->job);
    ending_clear(&inquest->ending);
    g_free(inquest);
}

bool manifest_has_error_since(const json_t *manifest, int64_t since_ms)
{
    char since[CLOCK_TEXT_SIZE];
    const char *at = json_get_text(json_object_get(manifest, "error"), "at");
    return at && strcmp(at, clock_format(since_ms, since)) >= 0;
}

/* All that the reader saw was an I/O error. */
static char *explain_error(const DatasetUse *use, const json_t *manifest)
{
    const json_t *error = json_object_get(manifest, "error");
    const char *name = use->version->name;
    g_autofree char *remedy =
        g_strcmp0(json_get_text(error, "code"), "conflict") == 0
            ? g_strdup_printf("; \"berth dataset refresh %s\" makes a version of what is there now",
                              name)
            : NULL;
    return g_strconcat("a read of the dataset ", name,
                       " failed: ", json_get_text(error, "message") ?: "", remedy, NULL);
}

static bool has_lost_datasets(Server *server, Inquest *inquest, const GPtrArray *uses,
                              const char *node)
{
    const Job *job = inquest->job;
    g_autoptr(json_t) status = caches_refresh(server->caches, node);
    g_autofree char *user = uses_name_of_attempt(job->id, job->attempt);
    for (guint i = 0; status && i < uses->len; i++) {
        const DatasetUse *use = uses->pdata[i];
        const json_t *manifest = status_manifest(status, use->version->digest);
        if (!manifest_has_user(manifest, user)) {
            return true;
        }
        if (!inquest->ending.context && manifest_has_error_since(manifest, job->placed_ms)) {
            inquest->ending.context = explain_error(use, manifest);
        }
    }
    return false;
}

/* The first worker whose node's cache has died, or NO_RANK. */
static int find_victim(Server *server, Inquest *inquest)
{
    const Job *job = inquest->job;
    g_autoptr(GPtrArray) uses = uses_list(server, job->id, NULL);
    g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
    for (int rank = 0; uses && rank < job->placement->count; rank++) {
        char *node = job->placement->workers[rank].node;
        if (g_hash_table_add(asked, node) && has_lost_datasets(server, inquest, uses, node)) {
            return rank;
        }
    }
    return NO_RANK;
}

static void hold(void *task, void *data)
{
    Inquest *inquest = task;
    Server *server = data;
    const Job *job = inquest->job;
    Ending *ending = &inquest->ending;
    int rank = find_victim(server, inquest);
    if (ending->context) {
        report_once(server, job_worker(job, 0), "dataset", ending->context);
    }
    if (rank != NO_RANK) {
        g_free(ending->failure);
        ending->failure = g_strdup_printf("the dataset cache of node %s stopped",
                                          job->placement->workers[rank].node);
        ending->fault = CAUSE_CACHE_FAILURE;
        ending->rank = rank;
    }
    if (inquest->has_ended) {
        report_end(server, job_worker(job, 0), ending);
    } else if (rank != NO_RANK) {
        report_failure(server, job_worker(job, 0), ending);
    }
    inquest_free(inquest);
}

Inquests *inquests_new(Server *server)
{
    Inquests *inquests = g_new(Inquests, 1);
    inquests->server = server;
    inquests->threads = g_thread_pool_new_full(hold, server, inquest_free, THREADS, false, NULL);
    return inquests;
}

static void open_inquest(Inquests *inquests, Job *job, bool has_ended, const Ending *ending)
{
    const Inquest inquest = {job_ref(job), has_ended, ending_copy(ending)};
    g_thread_pool_push(inquests->threads, g_memdup2(&inquest, sizeof inquest), NULL);
}

void inquest_into_running(Inquests *inquests, Job *job)
{
    open_inquest(inquests, job, false, &(Ending){.exit_code = NO_EXIT_CODE});
}

void inquest_into_end(Inquests *inquests, Job *job, const Ending *ending, bool was_supplied)
{
    if (ending_is_success(ending) || ending->fault || !(was_supplied || ending->started_ms) ||
        !job_uses_datasets(job)) {
        report_end(inquests->server, job_worker(job, 0), ending);
    } else {
        open_inquest(inquests, job, true, ending);
    }
}

void inquests_free(Inquests *inquests)
{
    g_thread_pool_free(inquests->threads, true, true);
    g_free(inquests);
}
