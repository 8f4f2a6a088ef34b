/* A user namespace in which an account is root, with 65,535 further ids to give to files. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Returns its descriptor, with which a process of that account can enter it. Needs root. */
int user_namespace_new(uid_t uid, gid_t gid, GError **error);
