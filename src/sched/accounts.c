#include "sched/accounts.h"

#include "base/order.h"
#include "sched/quota.h"

#include <math.h>

#define HOUR_MS 3600e3
/* Usage halves in a day. */
#define DECAY_MS (24 * HOUR_MS / M_LN2)
/* What an account holds now counts as if it were going to hold it this much longer. Without that,
 * one account would be given every free card before its usage had begun to show. */
#define OUTLOOK_MS (24 * HOUR_MS)

static Account *account_new(Scheduler *scheduler, const char *group, const char *user)
{
    Account *account = g_new0(Account, 1);
    *account = (Account){.group = g_strdup(group), .user = g_strdup(user), .weight = 1};
    g_ptr_array_add(scheduler->accounts, account);
    return account;
}

static void account_free(void *data)
{
    Account *account = data;
    g_free((char *)account->group);
    g_free((char *)account->user);
    g_free(account->ledgers);
    g_clear_pointer(&account->chain, g_ptr_array_unref);
    g_free(account);
}

static void attach(const Scheduler *scheduler, Account *account, Account *parent)
{
    account->parent = parent;
    account->depth = parent ? parent->depth + 1 : 0;
    account->ledgers = g_new0(Ledger, scheduler->pools->len + 1);
}

/* Recurses no deeper than groups may nest. */
static Account *need_group(Scheduler *scheduler, const char *name)
{
    Account *account = name ? g_hash_table_lookup(scheduler->groups, name) : scheduler->root;
    const GroupRule *rule = account ? NULL : policy_group(scheduler->policy, name);
    if (!rule) {
        return account ? account : scheduler->root;
    }
    Account *parent = need_group(scheduler, rule->parent);
    account = account_new(scheduler, name, NULL);
    attach(scheduler, account, parent);
    account->weight = (double)rule->weight_milli / 1000;
    g_hash_table_insert(scheduler->groups, (char *)account->group, account);
    return account;
}

static Account *need_user(Scheduler *scheduler, const char *name)
{
    Account *account = g_hash_table_lookup(scheduler->users, name);
    if (!account) {
        account = account_new(scheduler, NULL, name);
        attach(scheduler, account, NULL);
        g_hash_table_insert(scheduler->users, (char *)account->user, account);
    }
    return account;
}

static guint leaf_hash(const void *key)
{
    const Account *leaf = key;
    return g_str_hash(leaf->user) * 31 + g_str_hash(leaf->group ? leaf->group : "");
}

static gboolean leaf_equal(const void *a, const void *b)
{
    const Account *first = a, *second = b;
    return g_str_equal(first->user, second->user) && g_strcmp0(first->group, second->group) == 0;
}

Account *accounts_leaf(Scheduler *scheduler, const char *group, const char *user)
{
    Account *leaf = g_hash_table_lookup(scheduler->leaves, &(Account){group, user});
    if (leaf) {
        return leaf;
    }
    Account *parent = need_group(scheduler, group);
    leaf = account_new(scheduler, group, user);
    attach(scheduler, leaf, parent);
    leaf->chain = g_ptr_array_new();
    for (Account *account = leaf; account; account = account->parent) {
        g_ptr_array_add(leaf->chain, account);
    }
    g_ptr_array_add(leaf->chain, need_user(scheduler, user));
    g_hash_table_add(scheduler->leaves, leaf);
    return leaf;
}

static void apply_quota(Scheduler *scheduler, const QuotaRule *rule)
{
    guint scope = scheduler->pools->len;
    EACH (Pool, pool, scheduler->pools) {
        scope = g_strcmp0(pool->rule->name, rule->pool) == 0 ? pool->index : scope;
    }
    Account *limited =
        rule->user ? need_user(scheduler, rule->user) : need_group(scheduler, rule->group);
    limited->ledgers[scope].rule = rule;
    quota_guarantee(rule->user ? accounts_leaf(scheduler, rule->home, rule->user) : limited, scope,
                    rule->guaranteed);
}

void accounts_free(Scheduler *scheduler)
{
    g_clear_pointer(&scheduler->groups, g_hash_table_unref);
    g_clear_pointer(&scheduler->users, g_hash_table_unref);
    g_clear_pointer(&scheduler->leaves, g_hash_table_unref);
    g_clear_pointer(&scheduler->accounts, g_ptr_array_unref);
}

void accounts_rebuild(Scheduler *scheduler)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&scheduler->accounts) ?: g_ptr_array_new();
    accounts_free(scheduler);
    scheduler->accounts = g_ptr_array_new_with_free_func(account_free);
    scheduler->groups = g_hash_table_new(g_str_hash, g_str_equal);
    scheduler->users = g_hash_table_new(g_str_hash, g_str_equal);
    scheduler->leaves = g_hash_table_new(leaf_hash, leaf_equal);
    scheduler->root = account_new(scheduler, NULL, NULL);
    attach(scheduler, scheduler->root, NULL);
    for (guint i = 0; i < scheduler->policy->quotas->len; i++) {
        apply_quota(scheduler, &g_array_index(scheduler->policy->quotas, QuotaRule, i));
    }
    accounts_inherit(scheduler, before);
}

void accounts_inherit(Scheduler *scheduler, const GPtrArray *accounts)
{
    EACH (Account, old, accounts) {
        if (old->chain) {
            Account *leaf = accounts_leaf(scheduler, old->group, old->user);
            leaf->usage = old->usage;
            leaf->usage_ms = old->usage_ms;
            leaf->rate_milli = old->rate_milli;
            leaf->last_turn = old->last_turn;
        }
    }
}

bool account_is_within(const Account *leaf, const Account *ancestor)
{
    while (leaf && leaf != ancestor) {
        leaf = leaf->parent;
    }
    return leaf;
}

static double decay(int64_t elapsed_ms)
{
    return exp(-(double)MAX(elapsed_ms, 0) / DECAY_MS);
}

static void bring_up_to_date(Account *leaf, int64_t now_ms)
{
    double left = decay(now_ms - leaf->usage_ms);
    leaf->usage = leaf->usage * left + (double)leaf->rate_milli / 1000 * DECAY_MS * (1 - left);
    leaf->usage_ms = MAX(leaf->usage_ms, now_ms);
}

void account_change_rate(Account *leaf, double cost, int64_t now_ms)
{
    bring_up_to_date(leaf, now_ms);
    leaf->rate_milli += llround(cost * 1000);
}

void account_add_usage(Account *leaf, double cost, int64_t from_ms, int64_t to_ms, int64_t now_ms)
{
    bring_up_to_date(leaf, now_ms);
    leaf->usage += cost * DECAY_MS * (decay(now_ms - to_ms) - decay(now_ms - from_ms));
}

static void add_standing(Account *leaf, double amount, int64_t turn)
{
    for (Account *account = leaf; account; account = account->parent) {
        account->standing += amount / account->weight;
        account->turn = MAX(account->turn, turn);
    }
}

void accounts_rank(Scheduler *scheduler, int64_t now_ms)
{
    EACH (Account, account, scheduler->accounts) {
        account->standing = 0;
        account->turn = 0;
    }
    EACH (Account, leaf, scheduler->accounts) {
        if (leaf->chain) {
            bring_up_to_date(leaf, now_ms);
            add_standing(leaf, leaf->usage + (double)leaf->rate_milli / 1000 * OUTLOOK_MS,
                         leaf->last_turn);
        }
    }
}

void account_count_start(Account *leaf, double cost, int64_t turn)
{
    add_standing(leaf, cost * OUTLOOK_MS, turn);
}

int accounts_compare(const Account *a, const Account *b, Order order)
{
    while (a->parent != b->parent) {
        int depth_a = a->depth, depth_b = b->depth;
        a = depth_a >= depth_b ? a->parent : a;
        b = depth_b >= depth_a ? b->parent : b;
    }
    return compare_numbers(b->owed, a->owed)
               ?: (order == ORDER_FAIR_SHARE ? compare_reals(a->standing, b->standing)
                                             : compare_numbers(a->turn, b->turn))
               ?: compare_numbers(a->oldest_ms, b->oldest_ms)
               ?: g_strcmp0(a->group, b->group) ?: g_strcmp0(a->user, b->user);
}
