/* The machine's DNS settings, made to work from a worker's network namespace. */
#pragma once

#include <glib.h>

/* A resolv.conf without the name servers that a worker cannot reach: those on loopback, and those
 * on IPv6. Appends each remaining one to `servers` (optional), as a Subnet. NULL if none remains.
 */
char *resolver_filter(const char *text, GArray *servers);

/* The same for this machine, looking behind a local stub such as systemd-resolved's. */
char *resolver_read(GArray *servers);
