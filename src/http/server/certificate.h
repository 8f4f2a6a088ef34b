/* The certificate that a server makes for itself when it is given none. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Unless both files exist, writes a key and a self-signed certificate for this machine's names and
 * addresses and for `host`. It is never replaced, because clients pin it. */
bool certificate_ensure(const char *certificate_file, const char *key_file, const char *host,
                        GError **error);
