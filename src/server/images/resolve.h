/* Which image a job's `image` means, and whether its user may have it. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* `name` (NULL for the site's default) is the host image, a version that the user may pull, a
 * preset, or an image in an allowed registry. *digest is set only for a version; the fetcher pins
 * the others. */
bool image_resolve(const Server *server, Db *db, const Actor *actor, const char *name, char **image,
                   char **digest, GError **error);

/* Refuses in single-user mode, where there are no images. */
bool images_are_available(const Server *server, GError **error);

/* These two take a complete reference. The server fetches on a user's behalf, from inside the site,
 * so an administrator must have vouched for the registry. */
bool image_check_registry(const Config *config, const char *reference, GError **error);
bool image_is_insecure(const Config *config, const char *reference);
