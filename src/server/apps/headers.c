#include "server/apps/headers.h"

#include "server/api/browser.h"
#include "server/apps/cookies.h"
#include "server/apps/entry.h"
#include "server/site/proxies.h"

#include <inttypes.h>
#include <string.h>

/* These are about one connection (RFC 9110, section 7.6.1), or its framing. */
static const char *const of_one_hop[] = {
    "connection",        "content-length",
    "keep-alive",        "proxy-authorization",
    "proxy-connection",  "te",
    "transfer-encoding", "trailer",
    "upgrade",           NULL,
};

static const char *const kept_from_app[] = {
    "expect",    "forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto",
    "x-real-ip", NULL,
};

/* Each would reach beyond the app: to the host's other ports, or to the proxy's own pages. */
static const char *const kept_from_browser[] = {
    "alt-svc", "clear-site-data", "service-worker-allowed", "strict-transport-security", NULL,
};

static char *cookie_prefix(const Server *server, const AppOrigin *origin)
{
    return server->config->app_domain
               ? NULL
               : g_strdup_printf("berth-%d-%" PRId64 "-", origin->port, origin->user_id);
}

bool headers_ask_upgrade(const HttpRequest *request)
{
    return g_ascii_strcasecmp(http_request_header(request, "Upgrade") ?: "", "websocket") == 0;
}

typedef struct {
    GString *lines, *cookies;
    const char *cookie_prefix;
    const char *credential_name; /* In small letters; "" if there is none. */
} Sieve;

static void sift(const char *name, const char *value, void *data)
{
    const Sieve *sieve = data;
    g_autofree char *key = g_ascii_strdown(name, -1);
    if (g_str_equal(key, "cookie")) {
        cookies_for_app(sieve->cookies, value, sieve->cookie_prefix);
    } else if (!g_strv_contains(of_one_hop, key) && !g_strv_contains(kept_from_app, key) &&
               !g_str_equal(key, sieve->credential_name) &&
               !(g_str_equal(key, "authorization") && entry_is_berths_token(value))) {
        g_string_append_printf(sieve->lines, "%s: %s\r\n", name, value);
    }
}

char *headers_for_app(const Server *server, const HttpRequest *request, const AppOrigin *origin,
                      const char *credential)
{
    GString *lines = g_string_new("");
    g_autofree char *prefix = cookie_prefix(server, origin);
    g_autofree char *credential_name =
        credential ? g_ascii_strdown(credential, (gssize)strcspn(credential, ":")) : g_strdup("");
    bool is_cookie = credential && g_str_equal(credential_name, "cookie");
    g_autoptr(GString) cookies = g_string_new(is_cookie ? credential + strlen("Cookie: ") : "");
    http_request_each_header(request, sift, &(Sieve){lines, cookies, prefix, credential_name});
    if (credential && !is_cookie) {
        g_string_append_printf(lines, "%s\r\n", credential);
    }
    if (cookies->len > 0) {
        g_string_append_printf(lines, "Cookie: %s\r\n", cookies->str);
    }
    g_autofree char *client = proxies_client_of(server->config->proxies, request);
    g_string_append_printf(
        lines, "X-Forwarded-For: %.*s\r\nX-Forwarded-Host: %s\r\nX-Forwarded-Proto: %s\r\n%s",
        (int)strcspn(client, "/"), client, http_request_header(request, "Host") ?: "",
        browser_is_secure(request) ? "https" : "http",
        headers_ask_upgrade(request) ? "Connection: Upgrade\r\nUpgrade: websocket\r\n"
        : origin->service_id         ? ""
                                     : "Connection: close\r\n");
    return g_string_free(lines, false);
}

void headers_pass_on(const Server *server, HttpRequest *request, const AppOrigin *origin,
                     const UpstreamHead *head)
{
    g_autofree char *prefix = cookie_prefix(server, origin);
    for (guint i = 0; i < head->headers->len; i += 2) {
        const char *name = head->headers->pdata[i], *value = head->headers->pdata[i + 1];
        g_autofree char *key = g_ascii_strdown(name, -1);
        if (g_str_equal(key, "set-cookie")) {
            g_auto(GStrv) cookies =
                cookies_for_browser(value, prefix, http_request_header(request, "Cookie"));
            for (char **cookie = cookies; *cookie; cookie++) {
                http_add_header(request, name, *cookie);
            }
        } else if (!g_strv_contains(of_one_hop, key) && !g_strv_contains(kept_from_browser, key) &&
                   !g_str_has_prefix(key, "x-accel-") &&
                   !(origin->service_id && g_str_has_prefix(key, "access-control-"))) {
            http_add_header(request, name, value);
        }
    }
    /* A tenant does not get to steer an nginx in front, which would hold back events. */
    http_add_header(request, "X-Accel-Buffering", "no");
}
