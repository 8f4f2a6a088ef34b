/* The site's rules as they are stored, and their way to the scheduler. Each is kept as the JSON
 * that sched/policy.c reads, and every change that touches one ends with rules_enact(). */
#pragma once

#include "base/json.h"
#include "db/writer.h"
#include "server/server.h"

/* A kind of rule that has a name. Quotas have none, and groups have a table of their own. */
typedef struct {
    const char *plural, *singular;
} RuleKind;

extern const RuleKind rules_of_pools, rules_of_sizes, rules_of_windows;

json_t *rule_find(Db *db, const RuleKind *kind, const char *name, GError **error);
json_t *rule_find_or_empty(Db *db, const RuleKind *kind, const char *name, GError **error);
bool rule_store(Db *db, const RuleKind *kind, const char *name, const json_t *rule, GError **error);

/* Lays a request's keys over a rule. A null removes its key. */
void rule_amend(json_t *rule, json_t *changes);

/* The same for a stored rule, which is made if there is none. */
bool rule_amend_stored(Db *db, const RuleKind *kind, const char *name, json_t *changes,
                       GError **error);

/* What policy_from_json() takes. */
json_t *rules_to_json(const Server *server, Db *db, GError **error);

/* A Change: fails if the rules as they now are contradict each other, and else puts them in force
 * after the commit. */
Change rules_enact;

/* The same, for a change of who is in which group, which matters only to users' quotas. */
bool rules_follow_members(Txn *txn, GError **error);

/* Keeps lending hours in step with daylight saving. Returns the id of a main loop source. */
guint rules_watch_time_zone(Server *server);
