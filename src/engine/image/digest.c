#include "engine/image/digest.h"

#include "base/error.h"
#include "base/fd.h"

#include <fcntl.h>
#include <gnutls/crypto.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "sha256:"

enum {
    DIGEST_BYTES = 32,
    DIGEST_DIGITS = 2 * DIGEST_BYTES,
    BLOCK_BYTES = 1 << 18,
};

const char *digest_hex(const char *digest)
{
    if (!digest || !g_str_has_prefix(digest, PREFIX)) {
        return NULL;
    }
    const char *hex = digest + strlen(PREFIX);
    return strspn(hex, "0123456789abcdef") == DIGEST_DIGITS && !hex[DIGEST_DIGITS] ? hex : NULL;
}

char *digest_of(const void *data, size_t size)
{
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, data, size);
    return hasher_digest(hasher);
}

char *digest_of_file(const char *path, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(Hasher) hasher = hasher_new();
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    ssize_t count = -1;
    while (fd >= 0 && (count = read(fd, block, BLOCK_BYTES)) > 0) {
        hasher_add(hasher, block, count);
    }
    if (count < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    return hasher_digest(hasher);
}

bool digest_check(const char *actual, const char *expected, GError **error)
{
    return !expected || g_str_equal(actual, expected) ||
           fail(error, ERROR_INVALID, "it is damaged: its digest is %s, not %s", actual, expected);
}

Hasher *hasher_new(void)
{
    Hasher *hasher = NULL;
    if (gnutls_hash_init(&hasher, GNUTLS_DIG_SHA256) < 0) {
        g_error("GnuTLS cannot compute SHA-256");
    }
    return hasher;
}

void hasher_add(Hasher *hasher, const void *data, size_t size)
{
    gnutls_hash(hasher, data, size);
}

char *hasher_digest(Hasher *hasher)
{
    unsigned char bytes[DIGEST_BYTES];
    gnutls_hash_output(hasher, bytes);
    GString *digest = g_string_new(PREFIX);
    for (size_t i = 0; i < sizeof bytes; i++) {
        g_string_append_printf(digest, "%02x", bytes[i]);
    }
    return g_string_free(digest, false);
}

void hasher_free(Hasher *hasher)
{
    gnutls_hash_deinit(hasher, NULL);
}
