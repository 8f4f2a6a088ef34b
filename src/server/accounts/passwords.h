/* Argon2id. Each hash takes 64 MiB and a core, so only a few run at once, and a caller who cannot
 * get a turn soon is refused with ERROR_THROTTLED. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Passwords Passwords;

Passwords *passwords_new(void);
void passwords_free(Passwords *passwords);

char *password_hash(Passwords *passwords, const char *password, GError **error);

/* A NULL `hash` matches nothing, and takes as long, so that timing does not reveal who exists. */
bool password_check(Passwords *passwords, const char *password, const char *hash, bool *matches,
                    GError **error);
