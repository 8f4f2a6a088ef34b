#include "server/api/page.h"
#include "server/jobs/access.h"
#include "server/jobs/explanation.h"
#include "server/jobs/handlers.h"
#include "server/jobs/view.h"
#include "server/jobs/watchers.h"

/* Each has its spec, which can be large, and a page is held in memory. */
enum {
    WHOLE_JOBS_PER_PAGE = 200
};

/* Appends the states in the table's order, so that there are few distinct statements. */
static bool filter_states(GString *sql, const char *names, GError **error)
{
    bool wanted[JOB_STATE_COUNT] = {0};
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name; name++) {
        JobState state = JOB_PENDING;
        if (!job_state_parse(*name, &state)) {
            return fail(error, ERROR_INVALID,
                        "state: \"%.40s\" is none of pending, starting, running, stopping, "
                        "succeeded, failed and stopped",
                        *name);
        }
        wanted[state] = true;
    }
    const char *separator = " AND j.state IN (";
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        if (wanted[state]) {
            g_string_append_printf(sql, "%s'%s'", separator, job_state_name(state));
            separator = ", ";
        }
    }
    g_string_append(sql, *list ? ")" : "");
    return true;
}

static char *like_pattern(const char *wildcard)
{
    GString *pattern = g_string_new(wildcard);
    g_string_replace(pattern, "!", "!!", 0);
    g_string_replace(pattern, "%", "!%", 0);
    g_string_replace(pattern, "_", "!_", 0);
    g_string_replace(pattern, "*", "%", 0);
    return g_string_free(pattern, false);
}

typedef struct {
    Server *server;
    JobKeys keys;
    bool summaries;
} JobListing;

static json_t *listed_job(Db *db, Rows *row, void *data, GError **error)
{
    const JobListing *listing = data;
    g_autoptr(Job) job = listing->summaries ? job_summary_from_row(row) : job_from_row(row);
    return job_to_json(listing->server, db, job, listing->keys, error);
}

bool list_jobs(Call *call, GError **error)
{
    const char *states = call_query(call, "state"), *user = call_query(call, "user");
    const char *name = call_query(call, "name"), *fields = call_query(call, "fields");
    JobListing jobs = {call->server, JOB_ALL_KEYS};
    if (fields && !job_keys_parse(fields, &jobs.keys, error)) {
        return false;
    }
    jobs.summaries = job_keys_are_in_summary(jobs.keys);
    const char *omit = call_query(call, "omit");
    if (omit && !g_str_equal(omit, "empty")) {
        return fail(error, ERROR_INVALID, "omit: the only choice is \"empty\"");
    }
    jobs.keys |= omit ? JOB_OMIT_EMPTY : 0;
    g_autoptr(GString) sql = g_string_new(jobs.summaries ? JOB_SUMMARY_SELECT : JOB_SELECT);
    g_string_append(sql, " WHERE j.id < $1");
    if (states && !filter_states(sql, states, error)) {
        return false;
    }
    g_string_append(sql, call->actor.administrator ? "" : " AND " JOB_IS_VISIBLE_TO("$3"));
    g_string_append(sql, user ? " AND u.name = $4" : "");
    g_string_append(sql, name ? " AND j.name LIKE $5 ESCAPE '!'" : "");
    g_string_append(sql, " ORDER BY j.id DESC LIMIT $2");
    g_autofree char *pattern = like_pattern(name);
    const Listing listing = {
        .key = PAGE_BY_ID_DESCENDING,
        .sql = sql->str,
        .values = WITH(INT(call->actor.user_id), TEXT(user), TEXT(pattern)),
        .to_json = listed_job,
        .data = &jobs,
        .limit_max = jobs.summaries ? 0 : WHOLE_JOBS_PER_PAGE,
    };
    return call_reply_page(call, &listing, error);
}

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
    return job && call_reply(call, 200, job_explain(call->server, job, error));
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
