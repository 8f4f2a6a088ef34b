#include "server/apps/handlers.h"

#include "server/apps/apps.h"
#include "server/apps/entry.h"
#include "server/apps/passes.h"
#include "server/apps/target.h"
#include "server/environments/activity.h"
#include "server/jobs/view.h"

#include <string.h>

enum {
    QUOTED_OUTPUT_CHARACTERS = 1500,
};

bool list_apps(Call *call, GError **error G_GNUC_UNUSED)
{
    const GPtrArray *catalog = call->server->config->apps;
    json_t *items = json_array();
    for (guint i = 0; i < catalog->len; i++) {
        const App *app = catalog->pdata[i];
        json_array_append_new(items, json_pack("{ss ss sb}", "name", app->name, "title", app->title,
                                               "viewer", app->viewer));
    }
    return call_reply(call, 200, json_pack("{so}", "items", items));
}

/* Always false. */
static bool quote_output(const Instance *instance, GError **error)
{
    g_autofree char *output = g_strstrip(g_strdup(instance->output ?: ""));
    if (instance->state == APP_ENDED && !instance->missing && *output) {
        g_autoptr(GError) end = g_steal_pointer(error);
        glong skipped = MAX(g_utf8_strlen(output, -1) - QUOTED_OUTPUT_CHARACTERS, 0);
        error_set(error, error_code(end), "%s. It printed:\n%s", end->message,
                  g_utf8_offset_to_pointer(output, skipped));
    }
    return false;
}

static json_t *describe(const Call *call, const AppOrigin *origin, const Target *target,
                        const char *path)
{
    g_autofree char *url = app_origin_url(call->server, origin);
    g_autofree char *ticket = ticket_issue(call->server->apps->passes, origin->id, &call->actor);
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    return json_pack("{ss so so}", "url", url, "link",
                     json_sprintf("%s" ENTRY_PATH "?ticket=%s&path=%s", url, ticket, escaped),
                     "waiting", json_text(target->holdup));
}

bool open_app(Call *call, GError **error)
{
    if (http_request_is_guest(call->http)) {
        return fail(error, ERROR_FORBIDDEN,
                    "a link cannot be made inside an environment; ask for it on your own "
                    "computer, or in the console");
    }
    const char *path = call_query(call, "path") ?: "/";
    if (!entry_is_own_path(path)) {
        return fail(error, ERROR_INVALID,
                    "path: give an escaped path within the app, such as /lab/tree/my%%20notes");
    }
    g_autoptr(Job) subject = call_job(call, error);
    int rank = 0;
    int64_t deadline_ms = 0;
    if (!subject || !call_rank(call, subject, &rank, error) ||
        !call_deadline(call, &deadline_ms, error)) {
        return false;
    }
    g_auto(Target) target = {0};
    if (!target_reach(&target, call->server, subject, rank, call->name, deadline_ms, error)) {
        return quote_output(&target.instance, error);
    }
    activity_note_input(call->server->activity, subject->id);
    g_autofree char *app =
        target.instance.app ? g_strdup(call->name) : g_strdup_printf("%d", target.instance.port);
    g_autoptr(AppOrigin) origin =
        app_origin_establish(call->server, call->http, subject, rank, app, error);
    return origin && call_reply_secret(call, 200, describe(call, origin, &target, path));
}
