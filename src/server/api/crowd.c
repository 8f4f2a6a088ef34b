#include "server/api/crowd.h"

#include "base/error.h"
#include "base/lock.h"

#include <inttypes.h>

enum {
    USERS_CALLS_MAX = 1500,
    STRANGERS_CALLS_MAX = 200,
    SENDERS_MAX = 512,
};

struct Crowd {
    GMutex lock;        /* Guards what follows. */
    GHashTable *counts; /* By client; none is 0. */
};

Crowd *crowd_new(void)
{
    Crowd *crowd = g_new(Crowd, 1);
    g_mutex_init(&crowd->lock);
    crowd->counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return crowd;
}

void crowd_free(Crowd *crowd)
{
    g_hash_table_unref(crowd->counts);
    g_mutex_clear(&crowd->lock);
    g_free(crowd);
}

static bool take_place(Crowd *crowd, const char *client, int most, CrowdPlace *place)
{
    LOCK(&crowd->lock);
    int *count = g_hash_table_lookup(crowd->counts, client);
    if (!count) {
        g_hash_table_insert(crowd->counts, g_strdup(client), count = g_new0(int, 1));
    }
    if (*count >= most) {
        return false;
    }
    ++*count;
    *place = (CrowdPlace){crowd, g_strdup(client)};
    return true;
}

static bool admit(Crowd *crowd, const char *client, int most, CrowdPlace *place, GError **error)
{
    return take_place(crowd, client, most, place) ||
           fail(error, ERROR_THROTTLED,
                "%s has %d requests and streams open, which is the limit; close some", client,
                most);
}

bool crowd_admit_user(Crowd *crowd, const Actor *user, CrowdPlace *place, GError **error)
{
    g_autofree char *client = g_strconcat("user ", user->name, NULL);
    return admit(crowd, client, USERS_CALLS_MAX, place, error);
}

bool crowd_admit_stranger(Crowd *crowd, const char *address, CrowdPlace *place, GError **error)
{
    return admit(crowd, address, STRANGERS_CALLS_MAX, place, error);
}

bool crowd_admit_sender(Crowd *crowd, int64_t service_id, CrowdPlace *place, GError **error)
{
    g_autofree char *client = g_strdup_printf("service %" PRId64, service_id);
    return take_place(crowd, client, SENDERS_MAX, place) ||
           fail(error, ERROR_THROTTLED,
                "%d requests to this service are still sending their bodies, which is the limit",
                SENDERS_MAX);
}

void crowd_leave(CrowdPlace *place)
{
    g_autofree char *client = g_steal_pointer(&place->client);
    if (!client) {
        return;
    }
    Crowd *crowd = place->crowd;
    LOCK(&crowd->lock);
    int *count = g_hash_table_lookup(crowd->counts, client);
    if (--*count == 0) {
        g_hash_table_remove(crowd->counts, client);
    }
}
