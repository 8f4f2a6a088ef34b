/* A version as files that other tools load: an OCI layout, with Docker's manifest.json beside its
 * index. Only this machine's architecture is in it. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* Fills a folder beneath intake_scratch() with hard links, which outlast the version's removal.
 * `version` is a row of VERSION_SELECT, and may be replaced. */
bool layout_write(Server *server, const Actor *actor, Rows **version, const char *folder,
                  GError **error);

/* Takes the path of such a folder, as a DownloadWriter does. */
bool layout_pack(void *folder, int fd, GError **error);
