#include "cli/job.h"

#include "cli/pages.h"

bool job_find(Cli *cli, const char *text, int64_t *id, GError **error)
{
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &number, NULL)) {
        *id = (int64_t)number;
        return true;
    }
    const json_t *info = api_info(cli, error);
    if (!info) {
        return false;
    }
    g_autoptr(GString) path = g_string_new("/jobs?fields=id");
    api_add_query(path, "name", text);
    api_add_query(path, "user", json_get_text(info, "user"));
    g_autoptr(json_t) jobs = pages_collect(cli, path->str, 1, error);
    if (!jobs) {
        return false;
    }
    if (json_array_size(jobs) == 0) {
        return fail(error, ERROR_NOT_FOUND,
                    "you have no job named \"%s\"; \"berth ls\" shows ids and names", text);
    }
    *id = job_id(json_array_get(jobs, 0));
    return true;
}

json_t *job_get(Cli *cli, const char *text, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, text, &id, error)) {
        return NULL;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64, id);
    return api_get(cli, path, error);
}

json_t *job_act(Cli *cli, const char *text, const char *action, const json_t *body, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, text, &id, error)) {
        return NULL;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64 "/%s", id, action);
    return api_call(cli, "POST", path, body, error);
}

bool job_await_change(Cli *cli, json_t **job, GError **error)
{
    g_autofree char *path = api_path("/jobs/%" PRId64 "?version=%" PRId64 "&wait=" API_WAIT,
                                     job_id(*job), json_get_integer(*job, "version"));
    json_t *changed = api_poll(cli, path, 0, error);
    if (!changed) {
        return false;
    }
    json_decref(*job);
    *job = changed;
    return true;
}

bool job_await_end(Cli *cli, json_t **job, GError **error)
{
    while (!job_has_ended(*job)) {
        if (!job_await_change(cli, job, error)) {
            return false;
        }
    }
    return true;
}

int64_t job_id(const json_t *job)
{
    return json_get_integer(job, "id");
}

bool job_is(const json_t *job, const char *state)
{
    return g_strcmp0(json_get_text(job, "state"), state) == 0;
}

bool job_has_ended(const json_t *job)
{
    return job_is(job, "succeeded") || job_is(job, "failed") || job_is(job, "stopped");
}

bool job_is_gang(const json_t *job)
{
    return json_get_integer(job, "worker_count") > 1;
}

char *job_last_lines(const json_t *job)
{
    const json_t *failure = json_object_get(job, "failure");
    g_auto(GStrv) lines = json_to_strv(json_object_get(failure, "last_lines"));
    if (!*lines) {
        return NULL;
    }
    GString *text = g_string_new("");
    g_string_printf(text, "The last lines of worker %" PRId64 ":",
                    json_get_integer(failure, "worker"));
    for (char **line = lines; *line; line++) {
        text_append_clean(g_string_append(text, "\n  | "), *line);
    }
    return g_string_free(text, false);
}

int job_conclude(const json_t *job)
{
    if (job_is(job, "succeeded")) {
        return 0;
    }
    const char *reason = json_get_text(job, "reason");
    say("Job %" PRId64 " %s%s%s", job_id(job), job_is(job, "failed") ? "failed" : "was stopped",
        reason ? ": " : ".", reason ? reason : "");
    g_autofree char *last_lines = job_last_lines(job);
    if (last_lines) {
        say("%s", last_lines);
    }
    int64_t code = json_get_integer(job, "exit_code");
    return code > 0 && code < 256 ? (int)code : 1;
}
