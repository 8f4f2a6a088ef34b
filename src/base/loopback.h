/* Names that never leave the machine, and so may be reached without TLS. */
#pragma once

#include <stdbool.h>

/* "localhost", or an address without brackets or a port. No name is looked up. */
bool host_is_loopback(const char *host);
