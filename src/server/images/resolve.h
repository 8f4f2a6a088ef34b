/* Which image a job's `image` means, and whether its user may have it. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* `name` (NULL for the site's default) is the host image, one that the user imported, or one in an
 * allowed registry. *digest is set only for an imported one; the fetcher pins a registry's. */
bool image_resolve(const Server *server, Db *db, const Actor *actor, const char *name, char **image,
                   char **digest, GError **error);

/* Refuses in single-user mode, where there are no images. */
bool images_are_available(const Server *server, GError **error);
