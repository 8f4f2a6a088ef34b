/* Keys as libssh holds them: the server's own, and those that users register. */
#pragma once

#include "spec/public_key.h"

#include <libssh/libssh.h>

typedef struct ssh_key_struct SshKey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshKey, ssh_key_free)

/* "TYPE BASE64" of the public half, in its one spelling; or NULL. */
char *key_line(ssh_key key);

/* The same for a key that somebody has sent, if it is sound and strong enough. */
char *key_check(const PublicKey *key, GError **error);

/* Makes the file first if there is none. It is never replaced, because clients pin the key. */
ssh_key key_load_own(const char *path, GError **error);
