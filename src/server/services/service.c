#include "server/services/service.h"

#include "base/error.h"
#include "server/live/live.h"
#include "server/notices/notice.h"
#include "server/services/services.h"
#include "server/services/settings.h"

#include <inttypes.h>
#include <string.h>

#define SERVICE_SELECT                                                                             \
    "SELECT s.*, u.name AS user_name FROM services s JOIN users u ON u.id = s.user_id"

enum {
    VERSIONS_WITH_EVENTS = 2000
};

static void replica_clear(void *data)
{
    Replica *replica = data;
    job_unref(replica->job);
    g_free(replica->ready_path);
}

Service *service_new(void)
{
    Service *service = g_atomic_rc_box_new0(Service);
    service->replicas = g_array_new(false, false, sizeof(Replica));
    g_array_set_clear_func(service->replicas, replica_clear);
    service->tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return service;
}

Service *service_ref(Service *service)
{
    return g_atomic_rc_box_acquire(service);
}

static void service_clear(void *data)
{
    Service *service = data;
    g_free(service->user);
    g_free(service->name);
    g_free(service->stop_reason);
    g_free(service->problem);
    g_clear_pointer(&service->revision, revision_free);
    g_clear_pointer(&service->origin, app_origin_free);
    g_array_unref(service->replicas);
    g_hash_table_unref(service->tokens);
}

void service_unref(Service *service)
{
    g_atomic_rc_box_release_full(service, service_clear);
}

static bool load_replicas(Db *db, Service *service, GError **error)
{
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT j.*, u.name AS user_name, u.uid, u.gid, r.revision, r.port, r.ready_attempt,"
        " r.given_room, r.retired_ms, v.settings FROM service_replicas r"
        " JOIN jobs j ON j.id = r.job_id JOIN users u ON u.id = j.user_id"
        " JOIN service_revisions v ON v.service_id = r.service_id AND v.number = r.revision"
        " WHERE r.service_id = $1 AND r.is_past = 0 ORDER BY j.id",
        WITH(INT(service->id)), error);
    while (rows && rows_next(rows)) {
        g_autoptr(json_t) settings = json_loads(rows_text(rows, "settings"), 0, NULL);
        const Replica replica = {
            .job = job_from_row(rows),
            .revision = (int)rows_integer(rows, "revision"),
            .port = (int)rows_integer(rows, "port"),
            .ready_attempt = (int)rows_integer(rows, "ready_attempt"),
            .given_room = rows_integer(rows, "given_room"),
            .retired_ms = rows_integer(rows, "retired_ms"),
            .ready_path = g_strdup(service_settings_ready_path(settings)),
            .ready_timeout_s = service_settings_ready_timeout_s(settings),
        };
        g_array_append_val(service->replicas, replica);
    }
    return rows;
}

static bool load_tokens(Db *db, Service *service, GError **error)
{
    g_autoptr(Rows) rows =
        db_query(db, "SELECT hash, expires_ms FROM service_tokens WHERE service_id = $1",
                 WITH(INT(service->id)), error);
    while (rows && rows_next(rows)) {
        int64_t expires_ms = rows_integer(rows, "expires_ms");
        g_hash_table_insert(service->tokens, g_strdup(rows_text(rows, "hash")),
                            g_memdup2(&expires_ms, sizeof expires_ms));
    }
    return rows;
}

static Service *service_from_row(Db *db, Rows *row, GError **error)
{
    g_autoptr(Service) service = service_new();
    service->id = rows_integer(row, "id");
    service->user_id = rows_integer(row, "user_id");
    service->version = rows_integer(row, "version");
    service->created_ms = rows_integer(row, "created_ms");
    service->user = g_strdup(rows_text(row, "user_name"));
    service->name = g_strdup(rows_text(row, "name"));
    service->settled = (int)rows_integer(row, "settled");
    service->scaling =
        (Scaling){rows_integer(row, "min_replicas"), rows_integer(row, "max_replicas"),
                  rows_integer(row, "concurrency"), rows_integer(row, "calm_s")};
    service->wanted = (int)rows_integer(row, "wanted");
    service->time_limit_s = rows_integer(row, "time_limit_s");
    service->started_ms = rows_integer(row, "started_ms");
    service->stop_reason = g_strdup(rows_text(row, "stop_reason"));
    service->failures = (int)rows_integer(row, "failures");
    service->failed_ms = rows_integer(row, "failed_ms");
    service->problem = g_strdup(rows_text(row, "problem"));
    service->is_public = rows_integer(row, "public_level");
    bool whole = (service->revision =
                      revision_load(db, service->id, rows_integer(row, "revision"), error)) &&
                 (service->origin = app_origin_of_service(db, service->id, error)) &&
                 load_replicas(db, service, error) && load_tokens(db, service, error);
    return whole ? g_steal_pointer(&service) : NULL;
}

Service *service_load(Db *db, int64_t id, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db, SERVICE_SELECT " WHERE s.id = $1", WITH(INT(id)), error,
                                       "the service has been removed");
    return row ? service_from_row(db, row, error) : NULL;
}

bool service_is_owned_by(const Service *service, const Actor *actor)
{
    return actor->administrator || actor->user_id == service->user_id;
}

Service *service_find(Db *db, const Actor *actor, const char *name, ServiceAccess needed,
                      GError **error)
{
    const char *slash = strchr(name, '/');
    g_autofree char *user = slash ? g_strndup(name, slash - name) : g_strdup(actor->name);
    g_autoptr(Rows) row = db_query_one(
        db,
        SERVICE_SELECT
        " WHERE u.name = $1 AND s.name = $2 AND ($4 = 1 OR " SERVICE_IS_OPEN_TO("$3") ")",
        WITH(TEXT(user), TEXT(slash ? slash + 1 : name), INT(actor->user_id),
             INT(actor->administrator)),
        error, "there is no service \"%.100s\"%s; see \"berth service ls\"", name,
        slash ? "" : " of yours, and another's is named USER/NAME");
    g_autoptr(Service) service = row ? service_from_row(db, row, error) : NULL;
    if (service && needed == SERVICE_OWN && !service_is_owned_by(service, actor)) {
        error_set(error, ERROR_FORBIDDEN, "only %s, who owns the service %s, can do that",
                  service->user, service->name);
        return NULL;
    }
    return g_steal_pointer(&service);
}

bool service_store(Txn *txn, const Service *service, GError **error)
{
    const Service *s = service;
    return db_run(
        txn->db,
        "INSERT INTO services (id, user_id, name, created_ms, version, revision, settled,"
        " min_replicas, max_replicas, concurrency, calm_s, wanted, time_limit_s, started_ms,"
        " stop_reason, failures, failed_ms, problem) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9,"
        " $10, $11, $12, $13, $14, $15, $16, $17, $18) ON CONFLICT (id) DO UPDATE SET version = $5,"
        " revision = $6, settled = $7, min_replicas = $8, max_replicas = $9, concurrency = $10,"
        " calm_s = $11, wanted = $12, time_limit_s = $13, started_ms = $14, stop_reason = $15,"
        " failures = $16, failed_ms = $17, problem = $18",
        WITH(INT(s->id), INT(s->user_id), TEXT(s->name), INT(s->created_ms), INT(s->version),
             INT(s->revision ? s->revision->number : 0), INT(s->settled), INT(s->scaling.min),
             INT(s->scaling.max), INT(s->scaling.concurrency), INT(s->scaling.calm_s),
             INT(s->wanted), INT(s->time_limit_s), INT(s->started_ms), TEXT(s->stop_reason),
             INT(s->failures), INT(s->failed_ms), TEXT(s->problem)),
        error);
}

static bool add_event(Txn *txn, const Service *service, const char *message, GError **error)
{
    return db_run(txn->db,
                  "INSERT INTO service_events (service_id, id, at_ms, message)"
                  " VALUES ($1, $2, $3, $4)",
                  WITH(INT(service->id), INT(service->version), INT(txn->now_ms), TEXT(message)),
                  error) &&
           db_run(txn->db, "DELETE FROM service_events WHERE service_id = $1 AND id < $2",
                  WITH(INT(service->id), INT(service->version - VERSIONS_WITH_EVENTS)), error);
}

static void tell_outlet(void *server, void *service)
{
    services_update(((Server *)server)->services, service);
}

bool service_announce(Txn *txn, int64_t id, GError **error)
{
    Service *service = service_load(txn->db, id, error);
    if (service) {
        txn_after_commit(txn, tell_outlet, service, (GDestroyNotify)service_unref);
        live_announce_after_commit(txn, TOPIC_JOBS);
    }
    return service;
}

bool service_record(Txn *txn, Service *service, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format ? g_strdup_vprintf(format, arguments) : NULL;
    va_end(arguments);
    service->version++;
    return service_store(txn, service, error) &&
           (!message || add_event(txn, service, message, error)) &&
           service_announce(txn, service->id, error);
}

int64_t service_stops_ms(const Service *service)
{
    bool is_limited = service->time_limit_s && !service->stop_reason;
    return is_limited ? service->started_ms + service->time_limit_s * 1000 : 0;
}

bool service_stop(Txn *txn, Service *service, const char *reason, GError **error)
{
    if (service->stop_reason) {
        return true;
    }
    service->stop_reason = g_strdup(reason);
    return service_record(txn, service, error, "%s", reason);
}

bool service_tell_owner(Txn *txn, const Service *service, const char *news, const char *detail,
                        GError **error)
{
    g_autofree char *subject = g_strdup_printf("Service %s %s", service->name, news);
    g_autofree char *body =
        g_strdup_printf("%s\nFor more, run: berth service show %s", detail, service->name);
    g_autofree char *link = g_strdup_printf("/services/%s/%s", service->user, service->name);
    return notice_tell(txn, service->user_id, &(Notice){NOTICE_JOB_FAILED, subject, body, link},
                       error);
}

void service_forgive(Service *service)
{
    service->failures = 0;
    g_clear_pointer(&service->problem, g_free);
}

bool services_check_none(Db *db, int64_t user_id, GError **error)
{
    g_autoptr(Rows) owned = db_query(db, "SELECT name FROM services WHERE user_id = $1 LIMIT 1",
                                     WITH(INT(user_id)), error);
    return owned && (!rows_next(owned) ||
                     fail(error, ERROR_CONFLICT,
                          "they own services, such as %s; remove those with \"berth service rm "
                          "USER/NAME\"",
                          rows_text(owned, "name")));
}
