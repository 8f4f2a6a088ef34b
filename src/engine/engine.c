#include "engine/engine.h"

const EngineInfo *engine_info(Engine *engine)
{
    return engine->methods->info(engine);
}

GArray *engine_watch(Engine *engine, ContainerWatcher *watcher, void *data)
{
    return engine->methods->watch(engine, watcher, data);
}

void engine_start(Engine *engine, const ContainerSpec *spec)
{
    engine->methods->start(engine, spec);
}

void engine_stop(Engine *engine, WorkerId id, int64_t grace_ms)
{
    engine->methods->stop(engine, id, grace_ms);
}

void engine_remove(Engine *engine, WorkerId id)
{
    engine->methods->remove(engine, id);
}

bool engine_pull(Engine *engine, const char *reference, bool insecure, ImageInfo *image,
                 GError **error)
{
    return engine->methods->pull(engine, reference, insecure, image, error);
}

bool engine_import(Engine *engine, const char *archive, ImageInfo *image, GError **error)
{
    return engine->methods->import(engine, archive, image, error);
}

bool engine_prune(Engine *engine, char *const *digests_to_keep, GError **error)
{
    return engine->methods->prune(engine, digests_to_keep, error);
}

json_t *engine_check(Engine *engine, const ContainerGpu *gpus, size_t gpu_count)
{
    return engine->methods->check(engine, gpus, gpu_count);
}

void engine_close(Engine *engine)
{
    engine->methods->close(engine);
}
