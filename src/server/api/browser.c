#include "server/api/browser.h"

#include "base/clock.h"
#include "base/error.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

/* Anybody's X-Forwarded-Proto is believed, since no page can make a browser send one to another
 * origin, and it changes only the sender's own cookie. */
bool browser_is_secure(const HttpRequest *request)
{
    const char *forwarded = http_request_header(request, "X-Forwarded-Proto");
    return forwarded ? g_ascii_strncasecmp(forwarded, "https", strlen("https")) == 0
                     : http_request_is_tls(request);
}

char *browser_own_origin(const HttpRequest *request)
{
    bool secure = browser_is_secure(request);
    char *origin =
        g_strconcat(secure ? "https://" : "http://", http_request_header(request, "Host"), NULL);
    if (g_str_has_suffix(origin, secure ? ":443" : ":80")) {
        *strrchr(origin, ':') = '\0';
    }
    return origin;
}

bool browser_check_origin(const HttpRequest *request, GError **error)
{
    /* "none" is an address that the user typed or saved. */
    const char *site = http_request_header(request, "Sec-Fetch-Site");
    if (site && !g_str_equal(site, "same-origin") && !g_str_equal(site, "none")) {
        return fail(error, ERROR_FORBIDDEN,
                    "the request comes from another page than the console's; send a token instead");
    }
    const char *origin = http_request_header(request, "Origin");
    g_autofree char *own = browser_own_origin(request);
    return !origin || g_ascii_strcasecmp(origin, own) == 0 ||
           fail(error, ERROR_FORBIDDEN,
                "the request comes from %.100s, and this is %.100s; a proxy in between must pass "
                "on Host and set X-Forwarded-Proto",
                origin, own);
}

bool browser_check(const HttpRequest *request, const char *secret, GError **error)
{
    if (!browser_check_origin(request, error)) {
        return false;
    }
    /* A WebSocket can carry no header of ours, so its origin is all that there is to go by. */
    if (http_request_header(request, "Upgrade") && !http_request_header(request, "Origin")) {
        return fail(error, ERROR_FORBIDDEN, "a WebSocket that has the cookie must give its Origin");
    }
    if (g_str_equal(http_request_method(request), "GET")) {
        return true;
    }
    const char *given = http_request_header(request, "Berth-CSRF") ?: "";
    g_autofree char *wanted = browser_csrf(secret);
    return (strlen(given) == strlen(wanted) && sodium_memcmp(given, wanted, strlen(wanted)) == 0) ||
           fail(error, ERROR_FORBIDDEN,
                "the header Berth-CSRF is missing or wrong; reload the page, or take it from "
                "GET /session");
}

/* Cookies ignore ports, so the name has ours, as the browser sees it. The prefix keeps other
 * hosts of the domain, and plain HTTP, from setting it. */
static char *cookie_name(const HttpRequest *request, const char *purpose)
{
    g_autofree char *origin = browser_own_origin(request);
    const char *port = strrchr(origin, ':') + 1;
    bool has_port = g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, NULL, NULL);
    return g_strconcat(browser_is_secure(request) ? "__Host-" : "", "berth-", purpose,
                       has_port ? "-" : NULL, port, NULL);
}

const char *browser_named_cookie(const HttpRequest *request, const char *purpose)
{
    g_autofree char *name = cookie_name(request, purpose);
    return http_request_cookie(request, name);
}

void browser_set_named_cookie(HttpRequest *request, const char *purpose, const char *value,
                              int64_t ends_ms, const char *same_site)
{
    g_autofree char *name = cookie_name(request, purpose);
    g_autofree char *cookie =
        g_strdup_printf("%s=%s; Path=/; Max-Age=%" PRId64 "; HttpOnly; SameSite=%s%s", name, value,
                        MAX(ends_ms - clock_now_ms() + 999, 0) / 1000, same_site,
                        browser_is_secure(request) ? "; Secure" : "");
    http_add_header(request, "Set-Cookie", cookie);
}

const char *browser_cookie(const HttpRequest *request)
{
    return browser_named_cookie(request, "session");
}

void browser_set_cookie(HttpRequest *request, const char *secret, int64_t ends_ms)
{
    browser_set_named_cookie(request, "session", secret, ends_ms, "Strict");
}

char *browser_csrf(const char *secret)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret),
                                     "csrf", -1);
}
