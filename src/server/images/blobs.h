/* The registry's files, in the layout of its "filesystem" driver. Berth reads blobs where they lie
 * and links those of an import into place, so that no image is copied through the registry.
 *
 * All lie in one repository of the registry's. The database says who may have which, and which are
 * garbage. Hold off pruning (fetcher.h) while using or adding one. */
#pragma once

#include "server/server.h"

#define BLOBS_FOLDER "registry"
#define BLOBS_REPOSITORY "berth"

/* `digest` must be well formed. */
char *blob_path(const Server *server, const char *digest);

/* Links a file of the state folder that has that digest into place, durably. */
bool blob_adopt(const Server *server, const char *file, const char *digest, GError **error);

/* The registry serves only what is linked into its repository. Those links and its unfinished
 * uploads are not kept from one server to the next. */
bool blob_offer(const Server *server, const char *digest, bool as_manifest, GError **error);
bool blobs_withdraw_all(const Server *server, GError **error);

/* Deletes the blobs and uploads that no row names. */
bool blobs_collect(const Server *server, GError **error);
