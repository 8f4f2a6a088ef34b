#include "server/environments/autosave.h"

#include "base/clock.h"
#include "server/environments/keeping.h"

enum {
    /* After a save it rests this many times as long, so that jobs have the disks and the links. */
    REST_FACTOR = 9
};

struct Autosave {
    Server *server;
    GThread *thread;
    Job *job;
    int64_t began_ms;
    gint done;            /* Atomic. */
    int64_t rest_ends_ms; /* The thread's until it is done. */
    GHashTable *tried_ms; /* By job id, for those whose last save failed. */
};

Autosave *autosave_new(Server *server)
{
    Autosave *autosave = g_new(Autosave, 1);
    *autosave = (Autosave){
        server, .tried_ms = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return autosave;
}

static void *save(void *data)
{
    Autosave *autosave = data;
    bool saved = keeping_save(autosave->server, autosave->job, NULL);
    int64_t now_ms = clock_now_ms();
    autosave->rest_ends_ms = now_ms + (now_ms - autosave->began_ms) * REST_FACTOR;
    g_atomic_int_set(&autosave->done, true);
    return GINT_TO_POINTER(saved);
}

static void collect(Autosave *autosave)
{
    g_autoptr(Job) job = g_steal_pointer(&autosave->job);
    if (!g_thread_join(g_steal_pointer(&autosave->thread))) {
        g_hash_table_replace(autosave->tried_ms, g_memdup2(&job->id, sizeof job->id),
                             g_memdup2(&autosave->began_ms, sizeof autosave->began_ms));
    }
}

static int64_t last_try_ms(const Autosave *autosave, const Environment *environment)
{
    const int64_t *tried_ms = g_hash_table_lookup(autosave->tried_ms, &environment->job->id);
    return MAX(MAX(environment->saved_ms, environment->job->started_ms), tried_ms ? *tried_ms : 0);
}

void autosave_consider(Autosave *autosave, const GPtrArray *running, int64_t now_ms)
{
    if (autosave->thread) {
        /* What we were given may be from before its end. */
        if (g_atomic_int_get(&autosave->done)) {
            collect(autosave);
        }
        return;
    }
    const Environment *chosen = NULL;
    int64_t oldest_ms = now_ms - autosave->server->config->environment_save_s * 1000;
    for (guint i = 0; i < running->len; i++) {
        if (last_try_ms(autosave, running->pdata[i]) < oldest_ms) {
            chosen = running->pdata[i];
            oldest_ms = last_try_ms(autosave, chosen);
        }
    }
    if (chosen && now_ms >= autosave->rest_ends_ms && !server_is_single_user(autosave->server)) {
        autosave->job = job_ref(chosen->job);
        autosave->began_ms = now_ms;
        autosave->done = false;
        autosave->thread = g_thread_new("autosave", save, autosave);
    }
}

void autosave_free(Autosave *autosave)
{
    if (autosave->thread) {
        collect(autosave);
    }
    g_hash_table_unref(autosave->tried_ms);
    g_free(autosave);
}
