/* Limits guesses at passwords: at one account from one address, from one address, and at one
 * account. Each limit allows a burst and then a steady trickle, and a refused try costs nothing,
 * so no lock outlasts the guessing by more than a minute.
 *
 * An address from which an account has signed in is subject only to the first limit, so guesses
 * from elsewhere never keep the user out. It has no clock, its size is fixed, and it is safe from
 * any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define THROTTLE_KEY_BYTES 16

typedef struct Throttle Throttle;

/* `key` is secret, so that nobody can choose names that share a counter with somebody else's. */
Throttle *throttle_new(const uint8_t key[static THROTTLE_KEY_BYTES]);
void throttle_free(Throttle *throttle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Throttle, throttle_free)

/* Returns how many milliseconds the caller must wait. If that is 0 the try may go on, and counts
 * as wrong from now, so that tries at the same moment cannot slip past. */
int64_t throttle_try(Throttle *throttle, const char *account, const char *address, int64_t now_ms);

/* The same, counting nothing. */
int64_t throttle_peek(Throttle *throttle, const char *account, const char *address, int64_t now_ms);

/* The try was right after all. */
void throttle_forgive(Throttle *throttle, const char *account, const char *address);
