#include "server/accounts/passwords.h"

#include "base/error.h"

#include <sodium.h>
#include <string.h>

enum {
    TURNS = 2,
    WAIT_US = 10 * G_USEC_PER_SEC,
};

struct Passwords {
    GAsyncQueue *turns;
};

Passwords *passwords_new(void)
{
    Passwords *passwords = g_new0(Passwords, 1);
    passwords->turns = g_async_queue_new();
    for (int i = 0; i < TURNS; i++) {
        g_async_queue_push(passwords->turns, passwords);
    }
    return passwords;
}

void passwords_free(Passwords *passwords)
{
    g_async_queue_unref(passwords->turns);
    g_free(passwords);
}

static bool take_turn(Passwords *passwords, GError **error)
{
    return g_async_queue_timeout_pop(passwords->turns, WAIT_US) ||
           fail(error, ERROR_THROTTLED, "too many people are signing in at once; try again");
}

char *password_hash(Passwords *passwords, const char *password, GError **error)
{
    if (!take_turn(passwords, error)) {
        return NULL;
    }
    char hash[crypto_pwhash_argon2id_STRBYTES];
    int result = crypto_pwhash_argon2id_str(hash, password, strlen(password),
                                            crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
                                            crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE);
    g_async_queue_push(passwords->turns, passwords);
    if (result != 0) {
        error_set(error, ERROR_UNAVAILABLE, "the server has no memory to hash the password");
        return NULL;
    }
    return g_strdup(hash);
}

bool password_check(Passwords *passwords, const char *password, const char *hash, bool *matches,
                    GError **error)
{
    if (!hash) {
        g_autofree char *wasted = password_hash(passwords, password, error);
        *matches = false;
        return wasted;
    }
    if (!take_turn(passwords, error)) {
        return false;
    }
    *matches = crypto_pwhash_str_verify(hash, password, strlen(password)) == 0;
    g_async_queue_push(passwords->turns, passwords);
    return true;
}
