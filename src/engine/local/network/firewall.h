/* The rules that let the workers on a bridge dial out, and let nothing dial in through the machine.
 * They are kept in an nftables table with the bridge's name. */
#pragma once

#include "base/json.h"

/* Replaces the rules of an earlier server in one step, and turns on IPv4 forwarding. */
bool firewall_install(const char *bridge, GError **error);

/* Leaves forwarding on, since others may have come to rely on it. */
void firewall_remove(const char *bridge);

/* Adds a finding on whether packets can leave. */
void firewall_check(const char *bridge, json_t *findings);
