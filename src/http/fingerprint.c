#include "http/fingerprint.h"

#include <stdbool.h>
#include <string.h>

/* The DER of the first certificate in a PEM text, to be freed with g_free(); or NULL. */
static guchar *certificate_decode(const char *pem, gsize *size)
{
    static const char opening[] = "-----BEGIN CERTIFICATE-----";
    const char *start = strstr(pem, opening);
    start = start ? start + strlen(opening) : NULL;
    const char *end = start ? strstr(start, "-----END CERTIFICATE-----") : NULL;
    if (!end) {
        return NULL;
    }
    g_autofree char *base64 = g_strndup(start, end - start);
    return g_base64_decode(base64, size);
}

char *certificate_fingerprint(const char *pem)
{
    gsize size = 0;
    g_autofree guchar *der = certificate_decode(pem, &size);
    if (!der) {
        return NULL;
    }
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, der, size);
    GString *text = g_string_new("");
    for (const char *pair = digest; *pair; pair += 2) {
        g_string_append_printf(text, "%s%.2s", text->len ? ":" : "", pair);
    }
    return g_string_free(g_string_ascii_up(text), false);
}

/* A stretch of DER. Reading it here keeps the client free of any one TLS library. */
typedef struct {
    const guchar *start, *end;
} Span;

/* Moves past the next element of `rest`, and gives what it holds. */
static bool take_element(Span *rest, Span *contents)
{
    if (rest->end - rest->start < 2) {
        return false;
    }
    const guchar *next = rest->start + 2;
    ptrdiff_t length = rest->start[1];
    if (length & 0x80) {
        ptrdiff_t digits = length & 0x7f;
        if (digits > 3 || digits > rest->end - next) {
            return false;
        }
        for (length = 0; digits > 0; digits--) {
            length = length << 8 | *next++;
        }
    }
    if (length > rest->end - next) {
        return false;
    }
    *contents = (Span){next, next + length};
    rest->start = contents->end;
    return true;
}

/* RFC 5280, 4.1: an optional version, then serial, signature, issuer, validity, subject and key. */
static bool find_public_key(Span der, Span *key)
{
    enum {
        VERSION_TAG = 0xa0
    };
    Span certificate, fields, ignored;
    if (!take_element(&der, &certificate) || !take_element(&certificate, &fields) ||
        fields.start == fields.end) {
        return false;
    }
    for (int left = *fields.start == VERSION_TAG ? 7 : 6; left > 0; left--) {
        key->start = fields.start;
        if (!take_element(&fields, &ignored)) {
            return false;
        }
    }
    key->end = fields.start;
    return true;
}

char *certificate_key_hash(const char *pem)
{
    gsize size = 0;
    g_autofree guchar *der = certificate_decode(pem, &size);
    Span key = {0};
    if (!der || !find_public_key((Span){der, der + size}, &key)) {
        return NULL;
    }
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, key.start, key.end - key.start);
    guint8 digest[32];
    size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *encoded = g_base64_encode(digest, size);
    return g_strconcat("sha256//", encoded, NULL);
}
