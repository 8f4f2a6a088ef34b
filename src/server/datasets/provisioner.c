#include "server/datasets/provisioner.h"

#include "base/clock.h"
#include "base/lock.h"
#include "server/datasets/caches.h"
#include "server/datasets/inquest.h"
#include "server/datasets/prefetch.h"
#include "server/datasets/supply.h"
#include "server/datasets/uses.h"
#include "server/live/live.h"
#include "server/monitor/monitor.h"

#include <stdatomic.h>

enum {
    PAUSE_MS = 100,    /* Between rounds, however much happens. */
    WAITING_MS = 1000, /* While a job may come to need fetching ahead, or a request has failed. */
    QUIET_MS = 30000,
};

struct Provisioner {
    Server *server;
    GThread *thread;
    GHashTable *given_up; /* The thread's own; see prefetch(). */

    atomic_uint warmings_begun, warmings_set_going;

    GMutex lock; /* Guards what follows. */
    GCond changed;
    bool woken, stopping;
};

/* The caches are looked at before the database. So a user that is seen there was attached before
 * the jobs were read, and is no longer needed if none of them has it. */
typedef struct {
    Server *server;
    json_t *survey;
    Demand *demand;
    bool saw_warming_begin; /* So a user may have been attached that has yet to ask for its warm-up.
                             */
} Round;

/* What was being fetched for a job goes on once that has started. */
static bool is_needed(const Round *round, const json_t *manifest, const char *user)
{
    const json_t *warm_up = json_object_get(manifest, "warm");
    if (g_str_has_prefix(user, USER_OF_WARM_UP)) {
        return g_hash_table_contains(round->demand->known, json_get_text(manifest, "digest")) &&
               (round->saw_warming_begin ||
                g_strcmp0(json_get_text(warm_up, "state"), "running") == 0);
    }
    return g_hash_table_contains(round->demand->users, user);
}

static bool tend_pin(Server *server, const Demand *demand, const char *node, const json_t *manifest,
                     GError **error)
{
    const char *digest = json_get_text(manifest, "digest");
    bool pinned = digest && g_hash_table_contains(demand->pinned, digest);
    return !digest || pinned == json_get_bool(manifest, "pinned") ||
           supply_pin(server, node, digest, pinned, error);
}

static bool tend_manifest(const Round *round, const char *node, const json_t *manifest,
                          GError **error)
{
    Server *server = round->server;
    const char *digest = json_get_text(manifest, "digest");
    /* First, as only its users protect a copy until then. */
    if (!tend_pin(server, round->demand, node, manifest, error)) {
        return false;
    }
    g_auto(GStrv) users = json_to_strv(json_object_get(manifest, "users"));
    for (char **user = users; *user; user++) {
        if (!is_needed(round, manifest, *user) &&
            !supply_detach(server, node, digest, *user, error)) {
            return false;
        }
    }
    return *users || g_hash_table_contains(round->demand->known, digest) ||
           supply_evict(server, node, digest, error);
}

static bool tend_node(const Round *round, const char *node, const json_t *status, GError **error)
{
    Server *server = round->server;
    if (!json_is_object(status)) {
        g_autofree char *folder = cache_folder(server);
        return engine_info(server->engine)->has_nodes ||
               g_hash_table_size(round->demand->known) == 0 ||
               engine_keep_cache(server->engine, folder, error);
    }
    const json_t *manifests = json_object_get(status, "manifests");
    bool sound = supply_configure(server, node, error);
    for (size_t i = 0; sound && i < json_array_size(manifests); i++) {
        const json_t *manifest = json_array_get(manifests, i);
        sound = !json_get_text(manifest, "digest") || tend_manifest(round, node, manifest, error);
    }
    return sound;
}

/* Only a hint, since the survey is older than the job's state. The inquest asks again. */
static bool looks_troubled(const Round *round, const Need *need, const Job *job)
{
    g_autofree char *user = uses_name_of_attempt(need->job_id, need->attempt);
    for (int rank = 0; rank < job->placement->count; rank++) {
        const json_t *status = json_object_get(round->survey, job->placement->workers[rank].node);
        const json_t *manifest = status_manifest(status, need->digest);
        if (status && (!manifest_has_user(manifest, user) ||
                       (!need->was_told && manifest_has_error_since(manifest, need->placed_ms)))) {
            return true;
        }
    }
    return false;
}

static void look_after_readers(const Round *round)
{
    Server *server = round->server;
    g_autoptr(GHashTable) introduced = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Scene) scene = monitor_scene(server->monitor);
    for (guint i = 0; i < round->demand->needs->len; i++) {
        const Need *need = &g_array_index(round->demand->needs, Need, i);
        Job *job = g_hash_table_lookup(scene->jobs, &need->job_id);
        if (job && job->state == JOB_RUNNING && job->attempt == need->attempt &&
            looks_troubled(round, need, job)) {
            inquest_into_running(server->inquests, job);
        }
        if (g_hash_table_add(introduced, need->digest)) {
            supply_introduce(server, need->digest);
        }
    }
}

static gboolean has_left_the_queue(void *user, void *unused G_GNUC_UNUSED, void *demand)
{
    return !g_hash_table_contains(((Demand *)demand)->users, user);
}

/* Returns whether another should follow soon. */
static bool make_round(Provisioner *provisioner)
{
    Server *server = provisioner->server;
    unsigned set_going = provisioner->warmings_set_going;
    g_autoptr(json_t) survey = caches_survey(server->caches);
    bool saw_warming_begin = provisioner->warmings_begun != set_going;
    g_autoptr(Demand) demand = demand_survey(server, NULL);
    if (!demand) {
        return true;
    }
    const Round round = {server, survey, demand, saw_warming_begin};
    bool again = saw_warming_begin || demand->has_waiting_jobs;
    if (demand->needs->len > 0) {
        look_after_readers(&round);
    }
    const char *node = NULL;
    json_t *status = NULL;
    json_object_foreach (survey, node, status) {
        g_autoptr(GError) error = NULL;
        if (!tend_node(&round, node, status, &error)) {
            g_debug("%s", error->message);
            again = true;
        }
    }
    g_hash_table_foreach_remove(provisioner->given_up, has_left_the_queue, demand);
    prefetch(server, demand, survey, provisioner->given_up);
    return again;
}

static bool await_round(Provisioner *provisioner, int64_t shortest_ms, int64_t longest_ms)
{
    gint64 now_us = g_get_monotonic_time();
    LOCK(&provisioner->lock);
    while (!provisioner->stopping &&
           g_cond_wait_until(&provisioner->changed, &provisioner->lock,
                             now_us +
                                 (provisioner->woken ? shortest_ms : MAX(shortest_ms, longest_ms)) *
                                     G_TIME_SPAN_MILLISECOND)) {
    }
    provisioner->woken = false;
    return !provisioner->stopping;
}

static void *work(void *provisioner)
{
    /* With a very long queue, rounds take at most half of a processor. */
    int64_t took_ms = 0;
    for (bool again = true; await_round(provisioner, CLAMP(took_ms, PAUSE_MS, QUIET_MS / 10),
                                        again ? WAITING_MS : QUIET_MS);) {
        int64_t began_ms = clock_monotonic_ms();
        again = make_round(provisioner);
        took_ms = clock_monotonic_ms() - began_ms;
    }
    return NULL;
}

Provisioner *provisioner_new(Server *server)
{
    Provisioner *provisioner = g_new(Provisioner, 1);
    *provisioner = (Provisioner){
        server, .given_up = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_mutex_init(&provisioner->lock);
    g_cond_init(&provisioner->changed);
    return provisioner;
}

void provisioner_start(Provisioner *provisioner)
{
    provisioner->thread = g_thread_new("provisioner", work, provisioner);
}

void provisioner_wake(Provisioner *provisioner)
{
    LOCK(&provisioner->lock);
    if (!provisioner->woken) {
        provisioner->woken = true;
        g_cond_signal(&provisioner->changed);
    }
}

void provisioner_note_warming(Provisioner *provisioner, bool begins)
{
    atomic_fetch_add(begins ? &provisioner->warmings_begun : &provisioner->warmings_set_going, 1);
}

void provisioner_apply_pins(Server *server)
{
    g_autoptr(json_t) survey = caches_survey(server->caches);
    g_autoptr(Demand) demand = demand_survey(server, NULL);
    const char *node = NULL;
    json_t *status = NULL;
    json_object_foreach (survey, node, status) {
        const json_t *manifests = json_object_get(status, "manifests");
        for (size_t i = 0; demand && i < json_array_size(manifests); i++) {
            tend_pin(server, demand, node, json_array_get(manifests, i), NULL);
        }
    }
}

static void wake_after_commit(void *context, void *data G_GNUC_UNUSED)
{
    provisioner_wake(((Server *)context)->provisioner);
}

void datasets_changed(Txn *txn)
{
    txn_after_commit(txn, wake_after_commit, NULL, NULL);
    live_announce_after_commit(txn, TOPIC_DATASETS);
}

void provisioner_stop(Provisioner *provisioner)
{
    g_mutex_lock(&provisioner->lock);
    provisioner->stopping = true;
    g_cond_signal(&provisioner->changed);
    g_mutex_unlock(&provisioner->lock);
    g_clear_pointer(&provisioner->thread, g_thread_join);
}

void provisioner_free(Provisioner *provisioner)
{
    g_hash_table_unref(provisioner->given_up);
    g_cond_clear(&provisioner->changed);
    g_mutex_clear(&provisioner->lock);
    g_free(provisioner);
}
