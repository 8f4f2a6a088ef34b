#include "server/api/page.h"
#include "server/jobs/explanation.h"
#include "server/jobs/handlers.h"
#include "server/jobs/view.h"
#include "server/jobs/watchers.h"

bool get_job(Call *call, GError **error)
{
    int64_t known_version = -1, deadline_ms = 0;
    if (!call_query_integer(call, "version", 0, G_MAXINT64, &known_version, error) ||
        !call_deadline(call, &deadline_ms, error)) {
        return false;
    }
    g_autoptr(Watch) watch = watch_begin(call->server->watchers, call->id);
    for (;;) {
        g_autoptr(Job) job = call_job(call, error);
        if (!job || job->version != known_version || !watch_wait(watch, deadline_ms)) {
            return job && call_reply_job(call, 200, job, error);
        }
    }
}

bool explain_job(Call *call, GError **error)
{
    g_autoptr(Job) job = call_job(call, error);
    return job && call_reply(call, 200, job_explain(call, job, error));
}

static json_t *event_to_json(Db *db G_GNUC_UNUSED, Rows *event, void *data G_GNUC_UNUSED,
                             GError **error G_GNUC_UNUSED)
{
    return json_pack("{so sI ss ss? so}", "at", json_time(rows_integer(event, "at_ms")), "attempt",
                     (json_int_t)rows_integer(event, "attempt"), "kind", rows_text(event, "kind"),
                     "cause", rows_text(event, "cause"), "message",
                     json_text(rows_text(event, "message")));
}

bool list_job_events(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_ID,
        .sql = "SELECT number AS id, at_ms, attempt, kind, cause, message FROM job_events"
               " WHERE job_id = $3 AND number > $1 ORDER BY number LIMIT $2",
        .values = WITH(INT(call->id)),
        .to_json = event_to_json,
    };
    return call_reply_page(call, &listing, error);
}
