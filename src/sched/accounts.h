/* The tree of groups that jobs are charged to, and each one's decayed usage. */
#pragma once

#include "sched/index.h"

/* Makes the tree anew from the policy. Leaves keep their usage. Nothing may be charged. */
void accounts_rebuild(Scheduler *scheduler);
void accounts_free(Scheduler *scheduler);

/* Takes over the usage of another tree's leaves. */
void accounts_inherit(Scheduler *scheduler, const GPtrArray *accounts);

/* `group` may be NULL; one that the policy does not have counts as none. */
Account *accounts_leaf(Scheduler *scheduler, const char *group, const char *user);

/* A leaf's chain, less its user, is its line of ancestors. */
bool account_is_within(const Account *leaf, const Account *ancestor);

/* Has a leaf use `cost` more or less from now on. */
void account_change_rate(Account *leaf, double cost, int64_t now_ms);

/* Adds use that lies in the past. */
void account_add_usage(Account *leaf, double cost, int64_t from_ms, int64_t to_ms, int64_t now_ms);

/* For a pass: works out every account's standing and turn, and moves them on as jobs start. */
void accounts_rank(Scheduler *scheduler, int64_t now_ms);
void account_count_start(Account *leaf, double cost, int64_t turn);

/* Which of two leaves is served first, decided where their lines of ancestors part. */
int accounts_compare(const Account *a, const Account *b, Order order);
