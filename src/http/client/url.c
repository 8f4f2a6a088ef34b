#include "http/client/url.h"

#include "base/error.h"
#include "base/loopback.h"

#include <string.h>

static bool names_a_server(GUri *uri)
{
    const char *scheme = g_uri_get_scheme(uri);
    const char *host = g_uri_get_host(uri);
    return (g_str_equal(scheme, "https") || g_str_equal(scheme, "http")) && host && *host &&
           !host[strspn(host, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._:")] &&
           !g_uri_get_userinfo(uri) && !g_uri_get_query(uri) && !g_uri_get_fragment(uri);
}

static char *format_authority(const char *host, int port)
{
    GString *text = g_string_new("");
    g_string_printf(text, strchr(host, ':') ? "[%s]" : "%s", host);
    if (port >= 0) {
        g_string_append_printf(text, ":%d", port);
    }
    return g_string_free(text, false);
}

ServerUrl *server_url_parse(const char *text, GError **error)
{
    g_autofree char *whole = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);
    g_autoptr(GUri) uri =
        g_uri_parse(whole, G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    if (!uri || !names_a_server(uri)) {
        error_set(error, ERROR_INVALID,
                  "\"%.200s\" is not a server's address; write it as https://HOST:PORT", text);
        return NULL;
    }
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(uri), -1);
    g_autoptr(ServerUrl) url = g_new0(ServerUrl, 1);
    url->secure = g_str_equal(g_uri_get_scheme(uri), "https");
    url->loopback = host_is_loopback(host);
    int port = g_uri_get_port(uri);
    url->authority = format_authority(host, port == (url->secure ? 443 : 80) ? -1 : port);
    url->prefix = g_strdup(g_uri_get_path(uri));
    while (g_str_has_suffix(url->prefix, "/")) {
        *strrchr(url->prefix, '/') = '\0';
    }
    url->text = g_strconcat(g_uri_get_scheme(uri), "://", url->authority, url->prefix, NULL);
    if (!url->secure && !url->loopback) {
        error_set(error, ERROR_INVALID,
                  "%s would carry credentials unencrypted; use https://%s instead", url->text,
                  url->authority);
        return NULL;
    }
    return g_steal_pointer(&url);
}

void server_url_free(ServerUrl *url)
{
    g_free(url->text);
    g_free(url->authority);
    g_free(url->prefix);
    g_free(url);
}
