#include "server/services/rollout.h"

#include "server/models/model.h"

static char *holder_of(const Service *service)
{
    return g_strdup_printf(SERVICE_AS_HOLDER "%s/%s", service->user, service->name);
}

bool rollout_release_models(Txn *txn, const Service *service, GError **error)
{
    g_autofree char *holder = holder_of(service);
    return model_release(txn, holder, error);
}

/* NULL if it names none that is its owner's to use. */
static ModelVersion *find_model(Db *db, const Service *service, const Revision *revision)
{
    const char *reference = json_get_text(revision->settings, "model");
    return reference ? model_resolve(db, &(Actor){.user_id = service->user_id}, reference, NULL)
                     : NULL;
}

static bool hold_model(Txn *txn, const Service *service, const Revision *revision, GError **error)
{
    g_autoptr(ModelVersion) version = find_model(txn->db, service, revision);
    g_autofree char *holder = holder_of(service);
    return !version || !revision_check_model(txn->db, revision, NULL) ||
           model_hold(txn, version->id, holder, error);
}

bool rollout_hold_models(Txn *txn, const Service *service, GError **error)
{
    if (!rollout_release_models(txn, service, error) ||
        !hold_model(txn, service, service->revision, error)) {
        return false;
    }
    if (!service->settled || service->settled == service->revision->number) {
        return true;
    }
    g_autoptr(Revision) settled = revision_load(txn->db, service->id, service->settled, error);
    return settled && hold_model(txn, service, settled, error);
}

bool rollout_begin(Txn *txn, Service *service, Revision *revision, const char *author,
                   const char *note, GError **error)
{
    g_autoptr(ModelVersion) version = find_model(txn->db, service, revision);
    revision->model_version_id = version ? version->id : 0;
    g_clear_pointer(&service->revision, revision_free);
    service->revision = revision;
    service_forgive(service);
    return revision_insert(txn, service->id, revision, author, note, error) &&
           rollout_hold_models(txn, service, error) &&
           service_record(txn, service, error, "%s made revision %d: %s", author, revision->number,
                          note);
}

bool rollout_abandon(Txn *txn, Service *service, const char *why, GError **error)
{
    g_autoptr(Revision) failed = service->revision;
    service->revision = revision_load(txn->db, service->id, service->settled, error);
    return service->revision &&
           revision_mark_failed(txn, service->id, failed->number, why, error) &&
           rollout_hold_models(txn, service, error) &&
           service_record(txn, service, error, "revision %d was given up, so revision %d stays: %s",
                          failed->number, service->settled, why);
}

bool rollout_settle(Txn *txn, Service *service, GError **error)
{
    service->settled = service->revision->number;
    return revision_mark_settled(txn, service->id, service->settled, error) &&
           rollout_hold_models(txn, service, error) &&
           service_record(txn, service, error, "revision %d is rolled out", service->settled);
}
