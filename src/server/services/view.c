#include "server/services/view.h"

#include "server/services/reach.h"
#include "server/services/rights.h"
#include "server/services/settings.h"

static void put(json_t *json, const char *key, json_t *value)
{
    json_object_set_new(json, key, value);
}

static const char *replica_state(const ReplicaFacts *facts)
{
    static const char *const names[] = {
        [REPLICA_QUEUED] = "pending",    [REPLICA_STARTING] = "starting",
        [REPLICA_READY] = "ready",       [REPLICA_SILENT] = "silent",
        [REPLICA_STOPPING] = "stopping", [REPLICA_ENDED] = "stopping",
        [REPLICA_CRASHED] = "stopping",
    };
    return facts->retired && facts->phase < REPLICA_STOPPING ? "draining" : names[facts->phase];
}

static json_t *replicas_to_json(const Glimpse *glimpse, int *ready)
{
    json_t *replicas = json_array();
    for (guint i = 0; i < glimpse->facts->len; i++) {
        const ReplicaFacts *facts = &g_array_index(glimpse->facts, ReplicaFacts, i);
        const Job *job = glimpse->jobs->pdata[i];
        const char *symptom = facts->phase == REPLICA_READY ? NULL : glimpse->symptoms->pdata[i];
        *ready += facts->phase == REPLICA_READY && !facts->retired;
        json_array_append_new(
            replicas,
            json_pack("{sI si ss so so si so}", "job", (json_int_t)job->id, "revision",
                      facts->revision, "state", replica_state(facts), "reason",
                      json_text(job->state == JOB_RUNNING ? symptom : job->reason), "node",
                      json_text(job->placement ? job->placement->workers[0].node : NULL),
                      "requests", facts->requests, "started_at", json_time(job->started_ms)));
    }
    return replicas;
}

static const char *service_state(const Glimpse *glimpse, int ready)
{
    const Service *service = glimpse->service;
    if (service->stop_reason) {
        return glimpse->facts->len > 0 ? "stopping" : "stopped";
    }
    if (service->problem && ready == 0) {
        return "failing";
    }
    if (service->revision->number != service->settled) {
        return service->settled ? "updating" : "starting";
    }
    return service->wanted == 0 ? "asleep" : ready > 0 ? "running" : "starting";
}

static void add_terms(json_t *json, const Service *service)
{
    put(json, "min_replicas", json_integer(service->scaling.min));
    put(json, "max_replicas", json_integer(service->scaling.max));
    put(json, "concurrency", json_integer(service->scaling.concurrency));
    put(json, "scale_down_after_s", json_integer(service->scaling.calm_s));
    put(json, "time_s", json_integer_or_null(service->time_limit_s));
    put(json, "stops_at", json_time(service_stops_ms(service)));
}

json_t *service_to_json(Db *db, const Call *call, Outlet *outlet, GError **error)
{
    g_auto(Glimpse) glimpse = outlet_glimpse(outlet);
    const Service *service = glimpse.service;
    const Revision *revision = service->revision;
    bool is_own = service_is_owned_by(service, &call->actor);
    json_t *shares = is_own ? shares_list(db, &service_shares, service->id, error) : json_array();
    if (!shares) {
        return NULL;
    }
    g_autofree char *url = app_origin_url_for(call->server, service->origin, call->http);
    int ready = 0;
    g_autoptr(json_t) replicas = replicas_to_json(&glimpse, &ready);
    json_t *json = json_pack("{sI ss ss ss}", "id", (json_int_t)service->id, "name", service->name,
                             "user", service->user, "state", service_state(&glimpse, ready));
    put(json, "access", json_text(is_own ? "own" : "use"));
    put(json, "public", json_text(service_shares.levels[service->is_public]));
    put(json, "shares", shares);
    const char *reason = service->stop_reason ?: service->problem;
    put(json, "reason", json_text(reason ?: service_address_problem(call->server, service)));
    put(json, "url", json_text(url));
    put(json, "model", json_text(json_get_text(revision->settings, "model")));
    put(json, "preset", json_text(service_settings_preset(revision->settings)));
    put(json, "image", json_text(revision->image));
    put(json, "revision", json_integer(revision->number));
    put(json, "settled_revision", json_integer_or_null(service->settled));
    put(json, "spec", is_own ? json_incref(revision->settings) : json_object());
    put(json, "wanted", json_integer(service->stop_reason ? 0 : service->wanted));
    put(json, "ready", json_integer(ready));
    put(json, "replicas", is_own ? json_incref(replicas) : json_array());
    put(json, "requests", json_integer(glimpse.requests));
    add_terms(json, service);
    put(json, "created_at", json_time(service->created_ms));
    return json;
}
