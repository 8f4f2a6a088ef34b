/* Asks the machine about its own accounts and groups. Safe from any thread. */
#pragma once

#include <pwd.h>
#include <stdbool.h>

#define HOST_ENTRY_BYTES 16384

/* What an answer is kept in. */
typedef struct {
    struct passwd entry;
    char text[HOST_ENTRY_BYTES];
} HostAccount;

/* NULL if there is none. */
const struct passwd *host_account_by_name(HostAccount *storage, const char *name);
const struct passwd *host_account_by_uid(HostAccount *storage, uid_t uid);

/* To be freed with g_free(); NULL if there is no such group. */
char *host_group_name(gid_t gid);
