/* Changing a service, which may make a revision, and going back to an earlier one. */
#include "server/accounts/tokens.h"
#include "server/environments/calls.h"
#include "server/services/calls.h"
#include "server/services/handlers.h"
#include "server/services/replica.h"
#include "server/services/rollout.h"
#include "server/services/settings.h"
#include "server/services/terms.h"

#include <inttypes.h>
#include <string.h>

static void add_differences(GString *keys, const json_t *one, const json_t *other, bool only_new)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)one, key, value) {
        const json_t *others = json_object_get(other, key);
        if (only_new ? !others : !json_equal(value, others)) {
            g_string_append_printf(keys, "%s%s", keys->len ? ", " : "",
                                   g_str_equal(key, "snapshot") ? "code" : key);
        }
    }
}

/* Such as "changed model, cpus"; NULL if they are alike. */
static char *describe_change(const Revision *before, const Revision *after)
{
    g_autoptr(GString) keys = g_string_new("");
    add_differences(keys, after->settings, before->settings, false);
    add_differences(keys, before->settings, after->settings, true);
    if (keys->len == 0 && g_strcmp0(before->image_digest, after->image_digest) != 0) {
        g_string_append(keys, "image");
    }
    return keys->len ? g_strconcat("changed ", keys->str, NULL) : NULL;
}

/* A request that replaces all settings repeats those that it does not mean to change. */
static bool gives(const json_t *request, const Revision *current, const char *key, bool replaces)
{
    return replaces
               ? g_strcmp0(json_get_text(request, key), json_get_text(current->settings, key)) != 0
               : json_object_get(request, key) != NULL;
}

static bool revise(Txn *txn, Service *service, const Call *call, bool replaces, GError **error)
{
    const Revision *current = service->revision;
    const json_t *request = call->body->root;
    g_autoptr(Revision) revision = g_new0(Revision, 1);
    revision->settings =
        service_settings_amend(replaces ? NULL : current->settings, call->body, error);
    if (!revision->settings) {
        return false;
    }
    /* Naming the same image again is how to get what its tag now means. */
    if (!gives(request, current, "image", replaces)) {
        revision->image = g_strdup(current->image);
        revision->image_digest = g_strdup(current->image_digest);
    }
    /* Scaling must work even if a replica could not be submitted just now. */
    g_autofree char *asked = describe_change(current, revision);
    /* The name of a model that has been removed may be another's now. That is served only if it is
     * given again, and then is a change. */
    bool gives_model = gives(request, current, "model", replaces);
    bool renews_model = gives_model && !revision_check_model(txn->db, current, NULL);
    if (asked && !gives_model && !revision_check_model(txn->db, current, error)) {
        return false;
    }
    if ((asked || renews_model) && !replica_rehearse(txn, service, revision, call->body, error)) {
        return false;
    }
    g_autofree char *note =
        describe_change(current, revision) ?: g_strdup(renews_model ? "changed model" : NULL);
    return !note ||
           rollout_begin(txn, service, g_steal_pointer(&revision), call->actor.name, note, error);
}

static bool change(Txn *txn, Service *service, const Call *call, void *replaces, GError **error)
{
    g_autofree char *before = service_terms_describe(service);
    if (!service_terms_amend(service, call->body, txn->now_ms, error) ||
        !revise(txn, service, call, *(bool *)replaces, error) ||
        !replicas_check_count(txn->context, service, service->revision, error)) {
        return false;
    }
    g_autofree char *after = service_terms_describe(service);
    return g_str_equal(before, after)
               ? service_record(txn, service, error, NULL)
               : service_record(txn, service, error, "%s gave it %s", call->actor.name, after);
}

static bool find_owner(const Call *call, Actor *owner, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Service) service =
        reader.db ? service_find(reader.db, &call->actor, call->name, SERVICE_OWN, error) : NULL;
    return service && actor_for_owner(reader.db, service->user_id, owner, error);
}

bool change_service(Call *call, GError **error)
{
    const char *name = json_get_text(call->body->root, "name");
    if (name && !g_str_equal(name, call->name)) {
        return fail(error, ERROR_INVALID, "name: a service keeps its name");
    }
    Actor owner;
    bool replaces = false;
    return call_query_bool(call, "replace", &replaces, error) && find_owner(call, &owner, error) &&
           call_check_workdir(call, &owner, error) &&
           call_change_service(call, SERVICE_OWN, change, &replaces, error) &&
           call_reply_service(call, 200, error);
}

/* A copy, so that the history stays a list of what was rolled out, in order. */
static bool repeat(Txn *txn, Service *service, int64_t number, const char *author, const char *note,
                   GError **error)
{
    g_autoptr(Revision) revision = revision_load(txn->db, service->id, number, error);
    return revision && revision_check_model(txn->db, revision, error) &&
           replica_rehearse(txn, service, revision, NULL, error) &&
           rollout_begin(txn, service, g_steal_pointer(&revision), author, note, error);
}

static bool restart(Txn *txn, Service *service, const Call *call, void *data G_GNUC_UNUSED,
                    GError **error)
{
    if (service->stop_reason) {
        return fail(error, ERROR_CONFLICT, "the service is stopped; use \"berth service start\"");
    }
    return repeat(txn, service, service->revision->number, call->actor.name, "restarted", error);
}

bool restart_service(Call *call, GError **error)
{
    return call_change_service(call, SERVICE_OWN, restart, NULL, error) &&
           call_reply_service(call, 200, error);
}

static bool roll_back(Txn *txn, Service *service, const Call *call, void *data, GError **error)
{
    int64_t number = *(int64_t *)data;
    int current = service->revision->number;
    if (!number && !revision_find_earlier(txn->db, service->id, current, &number, error)) {
        return false;
    }
    if (number == current) {
        return true;
    }
    if (number == service->settled) {
        g_autofree char *why = g_strconcat("rolled back by ", call->actor.name, NULL);
        return rollout_abandon(txn, service, why, error);
    }
    g_autofree char *note = g_strdup_printf("rolled back to revision %" PRId64, number);
    return repeat(txn, service, number, call->actor.name, note, error);
}

bool roll_back_service(Call *call, GError **error)
{
    static const Field fields[] = {{"to", field_integer, 0, 1, INT_MAX}, {0}};
    int64_t number = 0;
    return fields_read(fields, call->body, &number, error) &&
           call_change_service(call, SERVICE_OWN, roll_back, &number, error) &&
           call_reply_service(call, 200, error);
}
