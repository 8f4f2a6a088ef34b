/* SSH public keys as people save and paste them. Errors never quote the text, which may be a
 * private key after all. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PUBLIC_KEYS_BYTES_MAX (256 << 10)

typedef struct {
    char *type;
    char *base64;  /* Of all the parts that the type calls for. Their values are not checked. */
    char *comment; /* May be empty. */
} PublicKey;

/* At least one PublicKey, from OpenSSH's lines or RFC 4716's blocks, in UTF-8 or UTF-16. Lines may
 * have been wrapped. */
GPtrArray *public_keys_parse(const char *bytes, size_t size, GError **error);

/* "SHA256:...", as ssh-keygen -l gives it. */
char *public_key_fingerprint(const char *base64);

/* The size of an RSA key's modulus, or 0 for another type. */
int public_key_rsa_bits(const PublicKey *key);
