#include "server/apps/entry.h"

#include "base/clock.h"
#include "server/api/browser.h"
#include "server/api/gate.h"
#include "server/api/routes.h"
#include "server/apps/apps.h"
#include "server/apps/passes.h"

#include <string.h>

#define COOKIE_PURPOSE "app"
/* The most that browsers allow. It outlasts its pass, to show that the browser has been here. */
#define COOKIE_LIFE_MS (400 * INT64_C(86400000))

bool entry_is_berths_token(const char *authorization)
{
    static const char start[] = "Bearer berth_";
    return authorization && g_ascii_strncasecmp(authorization, start, strlen(start)) == 0;
}

static PassVerdict read_pass(Call *call, const AppOrigin *origin)
{
    return pass_read(call->server->apps->passes, origin->id,
                     browser_named_cookie(call->http, COOKIE_PURPOSE), &call->actor);
}

/* "//host" and "/\host" lead elsewhere. */
bool entry_is_own_path(const char *path)
{
    return path && g_regex_match_simple("^/(?![/\\\\])[!-~]*\\z", path, G_REGEX_RAW, 0);
}

bool entry_admit_browser(Call *call, const AppOrigin *origin, GError **error)
{
    HttpRequest *http = call->http;
    g_autoptr(GHashTable) query = g_uri_parse_params(http_request_query(http), -1, "&", 0, NULL);
    const char *ticket = query ? g_hash_table_lookup(query, "ticket") : NULL;
    const char *path = query ? g_hash_table_lookup(query, "path") : NULL;
    PassVerdict earlier = read_pass(call, origin);
    g_autofree char *pass = ticket_redeem(call->server->apps->passes, origin->id, ticket ?: "");
    if (!pass && earlier != PASS_GOOD) {
        return fail(error, ERROR_UNAUTHENTICATED, "the link is wrong, used or too old");
    }
    if (pass) {
        browser_set_named_cookie(http, COOKIE_PURPOSE, pass, clock_now_ms() + COOKIE_LIFE_MS,
                                 "Lax");
    }
    /* The port's last app may have left service workers, stored data and cached scripts. */
    if (origin->inherited && earlier == PASS_FOREIGN) {
        http_add_header(http, "Clear-Site-Data", "\"cache\", \"storage\"");
    }
    http_add_header(http, "Cache-Control", "no-store");
    http_add_header(http, "Location", entry_is_own_path(path) ? path : "/");
    http_respond(http, 303, NULL, NULL);
    return true;
}

static bool header_is(const HttpRequest *request, const char *name, const char *value)
{
    return g_strcmp0(http_request_header(request, name), value) == 0;
}

/* Other tenants' pages are on the same site, so browsers send the cookie for them too. They may
 * link to the app, and no more. */
static bool comes_from_app(const HttpRequest *request)
{
    const char *method = http_request_method(request);
    const char *origin = http_request_header(request, "Origin");
    bool only_reads = (g_str_equal(method, "GET") || g_str_equal(method, "HEAD")) &&
                      !http_request_header(request, "Upgrade");
    if (http_request_header(request, "Sec-Fetch-Site")) {
        return header_is(request, "Sec-Fetch-Site", "same-origin") ||
               (only_reads && (header_is(request, "Sec-Fetch-Site", "none") ||
                               header_is(request, "Sec-Fetch-Dest", "document")));
    }
    g_autofree char *own = browser_own_origin(request);
    return origin ? g_ascii_strcasecmp(origin, own) == 0 : only_reads;
}

/* A service worker can take over its script's folder. Over ENTRY_PATH it would see the tickets of
 * whoever has the origin next, and could keep itself from being cleared. */
static bool would_cover_entry(const HttpRequest *request)
{
    const char *path = http_request_path(request);
    const char *slash = strrchr(path, '/') ?: path;
    return header_is(request, "Service-Worker", "script") &&
           strncmp(ENTRY_PATH, path, slash - path + 1) == 0;
}

static bool identify_browser(Call *call, const AppOrigin *origin, GError **error)
{
    if (read_pass(call, origin) != PASS_GOOD) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "not signed in; open the app from the console or with \"berth env open\", or "
                    "send \"Authorization: Bearer TOKEN\"");
    }
    if (!comes_from_app(call->http)) {
        return fail(
            error, ERROR_FORBIDDEN,
            "the request comes from another page than the app's; if not, a proxy in between "
            "must pass on Host and set X-Forwarded-Proto");
    }
    return !would_cover_entry(call->http) ||
           fail(error, ERROR_FORBIDDEN, "an app's service worker must be in a subfolder");
}

bool entry_check(Call *call, const AppOrigin *origin, GError **error)
{
    static const Route to_operate = {.permission = ALLOW_JOB_OPERATE};
    call->route = &to_operate;
    call->id = origin->job_id;
    bool known = entry_is_berths_token(http_request_header(call->http, "Authorization"))
                     ? gate_identify(call, error)
                     : identify_browser(call, origin, error);
    return known && gate_keep_watch(call, 0, error);
}
