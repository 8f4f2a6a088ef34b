/* Content addresses, written "sha256:" and 64 hexadecimal digits. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The digits, which are safe as a file name; NULL if `digest` is NULL or is not one. */
const char *digest_hex(const char *digest);

char *digest_of(const void *data, size_t size);
char *digest_of_file(const char *path, GError **error);

/* Fails with ERROR_INVALID if `expected` is given and differs. */
bool digest_check(const char *actual, const char *expected, GError **error);

/* For long streams. GnuTLS uses the processor's SHA instructions, which GLib does not. */
typedef struct hash_hd_st Hasher;

Hasher *hasher_new(void);
void hasher_add(Hasher *hasher, const void *data, size_t size);
char *hasher_digest(Hasher *hasher);

void hasher_free(Hasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hasher, hasher_free)
