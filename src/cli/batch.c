#include "cli/batch.h"

#include "cli/job.h"
#include "cli/submit.h"

#include <string.h>

/* Most have the same folder, which then need be packed only once. */
static bool send_parts(Cli *cli, Draft *draft, GHashTable *sent, GError **error)
{
    JobSpec *spec = draft->spec;
    g_autofree char *folder = spec->build ? NULL : g_strdup(spec->workdir);
    const char *snapshot = folder ? g_hash_table_lookup(sent, folder) : NULL;
    if (snapshot) {
        g_clear_pointer(&spec->workdir, g_free);
        spec->snapshot = g_strdup(snapshot);
    }
    if (!submit_send_parts(cli, draft, error)) {
        return false;
    }
    if (folder) {
        g_hash_table_insert(sent, g_steal_pointer(&folder), spec->snapshot);
    }
    return true;
}

static void blame(const GPtrArray *drafts, GError *error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^document (\\d+): ", error->message, 0, 0);
    guint64 number = 0;
    if (g_strv_length(parts) != 3 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, drafts->len, &number, NULL)) {
        return;
    }
    const Draft *draft = drafts->pdata[number - 1];
    g_free(error->message);
    error->message = g_strdup(parts[2]);
    draft_blame(draft, error);
    if (!g_str_has_prefix(error->message, draft->file_name)) {
        g_prefix_error(&error, "%s: ", draft->file_name);
    }
}

static json_t *post(Cli *cli, const GPtrArray *drafts, GError **error)
{
    g_autoptr(GHashTable) sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) body = json_pack("{s[]}", "jobs");
    for (guint i = 0; i < drafts->len; i++) {
        if (!send_parts(cli, drafts->pdata[i], sent, error)) {
            return NULL;
        }
        json_array_append_new(json_object_get(body, "jobs"), draft_to_json(drafts->pdata[i]));
    }
    const HttpCall call = {"POST", "/jobs/batch", body, .patience_s = API_SLOW_S};
    json_t *answer = api_ask(cli, &call, error);
    if (!answer) {
        blame(drafts, *error);
        say(error_code(*error) == ERROR_UNAVAILABLE
                ? "The jobs may have been submitted; look at \"berth ls\" before you try again."
                : "No job was submitted.");
    }
    return answer;
}

static bool await_all(Cli *cli, const json_t *jobs, GError **error)
{
    say("Submitted %zu jobs. Waiting for them; Ctrl-C leaves them running.", json_array_size(jobs));
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        g_autofree char *id = g_strdup_printf("%" PRId64, job_id(json_array_get(jobs, i)));
        g_autoptr(json_t) job = job_get(cli, id, error);
        if (!job || !job_await_end(cli, &job, error)) {
            return false;
        }
        int code = job_conclude(job);
        cli->exit_code = cli->exit_code ?: code;
    }
    return true;
}

bool batch_submit(Cli *cli, const GPtrArray *drafts, GError **error)
{
    g_autoptr(json_t) answer = post(cli, drafts, error);
    const json_t *jobs = json_object_get(answer, "items");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        printf("%" PRId64 "\n", job_id(json_array_get(jobs, i)));
    }
    fflush(stdout);
    return answer && (arguments_have(cli->arguments, "detach") || await_all(cli, jobs, error));
}
