/* A counter is the time at which its wrong tries will all have been forgotten. Keys that hash to
 * one slot share it: that can only throttle sooner, where evicting a key would forget its tries. */
#include "server/accounts/throttle.h"

#include "base/lock.h"

#include <sodium.h>
#include <stdbool.h>
#include <string.h>

enum {
    SLOTS = 1 << 14
};

typedef enum {
    BY_BOTH,
    BY_ADDRESS,
    BY_ACCOUNT,
    LIMIT_COUNT,
} Limit;

/* An account's trickle is several addresses' worth, so one guesser leaves room for its user. */
static const struct {
    int64_t burst, interval_ms;
} limits[LIMIT_COUNT] = {
    [BY_BOTH] = {10, 60000},
    [BY_ADDRESS] = {50, 5000},
    [BY_ACCOUNT] = {30, 10000},
};

struct Throttle {
    uint8_t key[THROTTLE_KEY_BYTES];
    GMutex lock; /* Guards what follows. */
    int64_t clear_at_ms[LIMIT_COUNT][SLOTS];
    uint64_t familiar[SLOTS]; /* The BY_BOTH hashes of those that have signed in. */
};
G_STATIC_ASSERT(THROTTLE_KEY_BYTES == crypto_shorthash_KEYBYTES);

typedef struct {
    uint64_t by[LIMIT_COUNT];
} Hashes;

Throttle *throttle_new(const uint8_t key[static THROTTLE_KEY_BYTES])
{
    Throttle *throttle = g_new0(Throttle, 1);
    memcpy(throttle->key, key, THROTTLE_KEY_BYTES);
    g_mutex_init(&throttle->lock);
    return throttle;
}

void throttle_free(Throttle *throttle)
{
    g_mutex_clear(&throttle->lock);
    g_free(throttle);
}

static Hashes hashes_of(const Throttle *throttle, const char *account, const char *address)
{
    g_autofree char *both = g_strconcat(address, " ", account, NULL);
    const char *keys[] = {[BY_BOTH] = both, [BY_ADDRESS] = address, [BY_ACCOUNT] = account};
    Hashes hashes = {0};
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
        crypto_shorthash((uint8_t *)&hashes.by[limit], (const uint8_t *)keys[limit],
                         strlen(keys[limit]), throttle->key);
    }
    return hashes;
}

/* The limits before this one apply. */
static Limit first_waived(const Throttle *throttle, const Hashes *hashes)
{
    bool familiar = throttle->familiar[hashes->by[BY_BOTH] % SLOTS] == hashes->by[BY_BOTH];
    return familiar ? BY_ADDRESS : LIMIT_COUNT;
}

static int64_t *counter(Throttle *throttle, const Hashes *hashes, Limit limit)
{
    return &throttle->clear_at_ms[limit][hashes->by[limit] % SLOTS];
}

static int64_t find_wait_ms(Throttle *throttle, const Hashes *hashes, int64_t now_ms)
{
    int64_t wait_ms = 0;
    for (Limit limit = 0; limit < first_waived(throttle, hashes); limit++) {
        int64_t allowance_ms = (limits[limit].burst - 1) * limits[limit].interval_ms;
        wait_ms = MAX(wait_ms, *counter(throttle, hashes, limit) - allowance_ms - now_ms);
    }
    return wait_ms;
}

int64_t throttle_peek(Throttle *throttle, const char *account, const char *address, int64_t now_ms)
{
    const Hashes hashes = hashes_of(throttle, account, address);
    LOCK(&throttle->lock);
    return find_wait_ms(throttle, &hashes, now_ms);
}

int64_t throttle_try(Throttle *throttle, const char *account, const char *address, int64_t now_ms)
{
    const Hashes hashes = hashes_of(throttle, account, address);
    LOCK(&throttle->lock);
    Limit waived = first_waived(throttle, &hashes);
    int64_t wait_ms = find_wait_ms(throttle, &hashes, now_ms);
    for (Limit limit = 0; wait_ms == 0 && limit < waived; limit++) {
        int64_t *clear_at_ms = counter(throttle, &hashes, limit);
        *clear_at_ms = MAX(*clear_at_ms, now_ms) + limits[limit].interval_ms;
    }
    return wait_ms;
}

/* Only this try is taken back, or a guesser who shares the user's address would start afresh. */
void throttle_forgive(Throttle *throttle, const char *account, const char *address)
{
    const Hashes hashes = hashes_of(throttle, account, address);
    LOCK(&throttle->lock);
    for (Limit limit = 0; limit < first_waived(throttle, &hashes); limit++) {
        *counter(throttle, &hashes, limit) -= limits[limit].interval_ms;
    }
    throttle->familiar[hashes.by[BY_BOTH] % SLOTS] = hashes.by[BY_BOTH];
}
