#include "server/accounts/host_groups.h"

#include "base/clock.h"
#include "base/lock.h"
#include "server/accounts/host_accounts.h"

#include <grp.h>

enum {
    KEPT_MS = 2000,
};

typedef struct {
    gid_t own_gid;
    int64_t given_ms;
    GArray *groups;
} Answer;

struct HostGroups {
    GMutex lock;         /* Guards what follows. */
    GHashTable *answers; /* By uid. */
};

static void answer_free(void *answer)
{
    g_array_unref(((Answer *)answer)->groups);
    g_free(answer);
}

HostGroups *host_groups_new(void)
{
    HostGroups *known = g_new(HostGroups, 1);
    g_mutex_init(&known->lock);
    known->answers = g_hash_table_new_full(NULL, NULL, NULL, answer_free);
    return known;
}

void host_groups_free(HostGroups *known)
{
    g_hash_table_unref(known->answers);
    g_mutex_clear(&known->lock);
    g_free(known);
}

static GArray *ask_machine(Uid identity)
{
    HostAccount storage;
    const struct passwd *account = host_account_by_uid(&storage, identity.uid);
    gid_t found[UID_GROUPS_MAX];
    int count = account ? UID_GROUPS_MAX : 0;
    if (account) {
        getgrouplist(account->pw_name, identity.gid, found, &count);
    }
    GArray *groups = g_array_new(false, false, sizeof(gid_t));
    for (int i = 0; i < MIN(count, UID_GROUPS_MAX); i++) {
        g_array_append_vals(groups, &found[i], found[i] != 0);
    }
    return groups;
}

static GArray *recall(HostGroups *known, Uid identity)
{
    LOCK(&known->lock);
    const Answer *answer = g_hash_table_lookup(known->answers, GUINT_TO_POINTER(identity.uid));
    bool holds = answer && answer->own_gid == identity.gid &&
                 clock_monotonic_ms() - answer->given_ms < KEPT_MS;
    return holds ? g_array_ref(answer->groups) : NULL;
}

static GArray *learn(HostGroups *known, Uid identity)
{
    GArray *groups = ask_machine(identity);
    const Answer answer = {identity.gid, clock_monotonic_ms(), g_array_ref(groups)};
    LOCK(&known->lock);
    g_hash_table_insert(known->answers, GUINT_TO_POINTER(identity.uid),
                        g_memdup2(&answer, sizeof answer));
    return groups;
}

void host_groups_append(HostGroups *known, Uid identity, GArray *groups)
{
    g_autoptr(GArray) found = recall(known, identity) ?: learn(known, identity);
    g_array_append_vals(groups, found->data, found->len);
}
