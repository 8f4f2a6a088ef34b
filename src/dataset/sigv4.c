#include "dataset/sigv4.h"

#include "base/order.h"

#include <string.h>

#define EMPTY_BODY_HASH "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum {
    HASH_BYTES = 32
};

/* The key is the secret, narrowed by each part of the scope in turn. */
static char *sign(const char *secret, const char *scope, const char *text)
{
    g_autofree char *first = g_strconcat("AWS4", secret, NULL);
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    guchar key[HASH_BYTES];
    for (char **part = parts; *part; part++) {
        g_autoptr(GHmac) hmac = part == parts
                                    ? g_hmac_new(G_CHECKSUM_SHA256, (guchar *)first, strlen(first))
                                    : g_hmac_new(G_CHECKSUM_SHA256, key, sizeof key);
        g_hmac_update(hmac, (guchar *)*part, -1);
        g_hmac_get_digest(hmac, key, &(gsize){sizeof key});
    }
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, sizeof key, text, -1);
}

void sigv4_sign(const Source *source, const UrlParts *url, int64_t now_ms, GPtrArray *headers)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_utc(now_ms / 1000);
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *scope = g_strdup_printf("%.8s/%s/s3/aws4_request", stamp, source->region);
    g_ptr_array_add(headers, g_strconcat("host: ", url->authority, NULL));
    g_ptr_array_add(headers, g_strdup("x-amz-content-sha256: " EMPTY_BODY_HASH));
    g_ptr_array_add(headers, g_strconcat("x-amz-date: ", stamp, NULL));
    if (source->session_token) {
        g_ptr_array_add(headers,
                        g_strconcat("x-amz-security-token: ", source->session_token, NULL));
    }
    g_ptr_array_sort(headers, by_text);

    g_autoptr(GString) names = g_string_new("");
    g_autoptr(GString) request = g_string_new("");
    g_string_printf(request, "GET\n%s\n%s\n", url->path, url->query);
    for (guint i = 0; i < headers->len; i++) {
        const char *line = headers->pdata[i];
        int length = (int)strcspn(line, ":");
        g_string_append_printf(names, "%s%.*s", i ? ";" : "", length, line);
        g_string_append_printf(request, "%.*s:%s\n", length, line, line + length + strlen(": "));
    }
    g_string_append_printf(request, "\n%s\n" EMPTY_BODY_HASH, names->str);

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, request->str, -1);
    g_autofree char *text = g_strdup_printf("AWS4-HMAC-SHA256\n%s\n%s\n%s", stamp, scope, hash);
    g_autofree char *signature = sign(source->secret_key, scope, text);
    g_ptr_array_add(headers, g_strdup_printf("authorization: AWS4-HMAC-SHA256 Credential=%s/%s,"
                                             "SignedHeaders=%s,Signature=%s",
                                             source->access_key, scope, names->str, signature));
}
