#include "server/apps/cookies.h"

#include <stdbool.h>
#include <string.h>

static bool is_berths(const char *name)
{
    return g_regex_match_simple("^(__Host-|__Secure-)?berth-", name, G_REGEX_RAW | G_REGEX_CASELESS,
                                0);
}

void cookies_for_app(GString *cookies, const char *header, const char *prefix)
{
    g_auto(GStrv) pairs = g_strsplit(header, ";", -1);
    for (char **each = pairs; *each; each++) {
        const char *pair = g_strstrip(*each);
        if (prefix && g_str_has_prefix(pair, prefix)) {
            pair += strlen(prefix);
        }
        if (*pair && !is_berths(pair)) {
            g_string_append_printf(cookies, "%s%s", cookies->len ? "; " : "", pair);
        }
    }
}

GStrv cookies_for_browser(const char *header, const char *prefix, const char *sent)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    size_t name_length = strcspn(header, "=;");
    /* A browser sends one with no name as its bare value, which could pose as any other. */
    if (name_length == 0 || header[name_length] != '=' || is_berths(header)) {
        return g_strv_builder_end(headers);
    }
    bool hidden = prefix && g_regex_match_simple(";\\s*HttpOnly\\s*(;|=|$)", header,
                                                 G_REGEX_RAW | G_REGEX_CASELESS, 0);
    g_autofree char *renamed = g_strconcat(prefix ?: "", header, NULL);
    g_strv_builder_add(headers, hidden ? renamed : header);
    /* Apps often leave HttpOnly out when they delete a cookie. */
    g_autofree char *name = prefix ? g_strndup(renamed, strlen(prefix) + name_length + 1) : NULL;
    if (name && !hidden && sent && strstr(sent, name)) {
        g_strv_builder_add(headers, renamed);
    }
    return g_strv_builder_end(headers);
}
