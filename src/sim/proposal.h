/* A site as GET /policy describes it, {policy, nodes}, and changes that are proposed to it. */
#pragma once

#include "base/json.h"

/* Each key of a YAML or JSON file, such as "quotas", replaces that part of the rules. */
bool proposal_load_rules(json_t *site, const char *path, GError **error);

/* "GROUP:KEY=VALUE", or "GROUP/POOL:KEY=VALUE". An empty value unsets the key. */
bool proposal_set_quota(json_t *site, const char *change, GError **error);

/* Copies of the node named `like`, or with NULL of one with the most GPUs, in the same pools. */
bool proposal_add_nodes(json_t *site, int count, const char *like, GError **error);
