/* A service's past: its revisions, what has happened to it, and its replicas' jobs. */
#include "server/api/page.h"
#include "server/services/calls.h"
#include "server/services/handlers.h"

static bool reply_history(Call *call, const char *sql, RowToJson *to_json, GError **error)
{
    g_autoptr(Service) service = call_service(call, SERVICE_OWN, error);
    return service && call_reply_page(call,
                                      &(Listing){.key = PAGE_BY_ID_DESCENDING,
                                                 .sql = sql,
                                                 .values = WITH(INT(service->id)),
                                                 .to_json = to_json},
                                      error);
}

static const char *revision_state(Rows *row)
{
    int64_t number = rows_integer(row, "number");
    if (number == rows_integer(row, "settled")) {
        return "serving";
    }
    if (number == rows_integer(row, "revision")) {
        return "starting";
    }
    return rows_text(row, "failure") ? "failed" : "replaced";
}

static json_t *revision_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                                GError **error G_GNUC_UNUSED)
{
    json_t *settings = json_loads(rows_text(row, "settings"), 0, NULL);
    return json_pack("{sI ss so ss ss so sb ss so so so}", "number",
                     (json_int_t)rows_integer(row, "number"), "state", revision_state(row),
                     "reason", json_text(rows_text(row, "failure")), "author",
                     rows_text(row, "author"), "note", rows_text(row, "note"), "model",
                     json_text(json_get_text(settings, "model")), "model_removed",
                     rows_integer(row, "model_version_id") && rows_is_null(row, "folder"), "image",
                     rows_text(row, "image"), "spec", settings, "created_at",
                     json_time(rows_integer(row, "created_ms")), "settled_at",
                     json_time(rows_integer(row, "settled_ms")));
}

bool list_service_revisions(Call *call, GError **error)
{
    return reply_history(call,
                         "SELECT v.*, v.number AS id, s.revision, s.settled, m.folder"
                         " FROM service_revisions v JOIN services s ON s.id = v.service_id"
                         " LEFT JOIN model_versions m ON m.id = v.model_version_id"
                         " WHERE s.id = $3 AND v.number < $1 ORDER BY v.number DESC LIMIT $2",
                         revision_to_json, error);
}

static json_t *event_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI so so}", "id", (json_int_t)rows_integer(row, "id"), "at",
                     json_time(rows_integer(row, "at_ms")), "message",
                     json_text(rows_text(row, "message")));
}

bool list_service_events(Call *call, GError **error)
{
    return reply_history(
        call,
        "SELECT * FROM service_events WHERE service_id = $3 AND id < $1 ORDER BY id DESC LIMIT $2",
        event_to_json, error);
}

static json_t *job_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    return json_pack("{sI sI sI ss so}", "id", (json_int_t)rows_integer(row, "id"), "attempt",
                     (json_int_t)rows_integer(row, "attempt"), "revision",
                     (json_int_t)rows_integer(row, "revision"), "state", rows_text(row, "state"),
                     "reason", json_text(rows_text(row, "reason")));
}

bool list_service_jobs(Call *call, GError **error)
{
    return reply_history(
        call,
        "SELECT j.id, j.attempt, j.state, j.reason, r.revision FROM service_replicas r"
        " JOIN jobs j ON j.id = r.job_id WHERE r.service_id = $3 AND j.id < $1"
        " ORDER BY j.id DESC LIMIT $2",
        job_to_json, error);
}
