#include "stand_in_engine.h"

#include "base/lock.h"
#include "engine/local/local.h"

typedef struct {
    Engine engine;
    ContainerWatcher *watcher;
    void *data;
    GMutex lock; /* Guards the set, and keeps each container's events in order. */
    GHashTable *running;
} StandIn;

static const EngineInfo *info(Engine *engine G_GNUC_UNUSED)
{
    static const EngineInfo plain = {"local", .not_isolated_why = "it is a stand-in"};
    return &plain;
}

static GArray *watch(Engine *engine, ContainerWatcher *watcher, void *data)
{
    StandIn *stand_in = (StandIn *)engine;
    stand_in->watcher = watcher;
    stand_in->data = data;
    return g_array_new(false, false, sizeof(WorkerId));
}

/* The real engines count on these. */
static void check_spec(const ContainerSpec *spec)
{
    g_assert_true(spec->argv[0] && spec->argv[1] && spec->argv[2]);
    for (size_t i = 0; i < spec->mount_count; i++) {
        g_assert_true(spec->mounts[i].source && spec->mounts[i].target);
    }
}

static void start(Engine *engine, const ContainerSpec *spec)
{
    StandIn *stand_in = (StandIn *)engine;
    check_spec(spec);
    LOCK(&stand_in->lock);
    if (g_hash_table_add(stand_in->running, g_memdup2(&spec->id, sizeof spec->id))) {
        stand_in->watcher(&(ContainerEvent){CONTAINER_STARTED, spec->id}, stand_in->data);
    }
}

void stand_in_engine_end(Engine *engine, WorkerId id)
{
    StandIn *stand_in = (StandIn *)engine;
    LOCK(&stand_in->lock);
    if (g_hash_table_remove(stand_in->running, &id)) {
        stand_in->watcher(&(ContainerEvent){CONTAINER_ENDED, id}, stand_in->data);
    }
}

static void stop(Engine *engine, WorkerId id, int64_t grace_ms G_GNUC_UNUSED)
{
    stand_in_engine_end(engine, id);
}

/* Whatever an agent says, a container is let go only once it has ended. */
static void remove_one(Engine *engine, WorkerId id)
{
    StandIn *stand_in = (StandIn *)engine;
    LOCK(&stand_in->lock);
    g_assert_false(g_hash_table_contains(stand_in->running, &id));
}

static bool prune(Engine *engine G_GNUC_UNUSED, char *const *digests_to_keep G_GNUC_UNUSED,
                  GError **error G_GNUC_UNUSED)
{
    return true;
}

static void close_engine(Engine *engine)
{
    StandIn *stand_in = (StandIn *)engine;
    g_hash_table_unref(stand_in->running);
    g_mutex_clear(&stand_in->lock);
    g_free(stand_in);
}

Engine *local_engine_open(const LocalEngineOptions *options G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    static const EngineMethods methods = {
        info, watch, start, stop, remove_one, .prune = prune, .close = close_engine};
    StandIn *stand_in = g_new(StandIn, 1);
    *stand_in =
        (StandIn){{&methods},
                  .running = g_hash_table_new_full(worker_id_hash, worker_id_equal, g_free, NULL)};
    g_mutex_init(&stand_in->lock);
    return &stand_in->engine;
}
