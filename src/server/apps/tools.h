/* The site's tools folder, which has the apps that an image lacks. berth-tools fills it. */
#pragma once

#include "server/server.h"

#define TOOLS_IN_CONTAINER "/berth/tools"

/* On the server's machine. Absolute. */
char *tools_path(const Server *server);

/* Makes it, empty, unless it is there or each node has its own. */
bool tools_prepare(const Server *server, GError **error);

/* How to mount it in a worker. */
MountKind tools_mount_kind(const Server *server);

/* Packs the folder into a new tar file, unless it is empty or only the nodes have it. */
bool tools_export(const Server *server, const char *archive, GError **error);

/* Each tool of such an archive replaces the one of its name. A damaged one changes nothing. */
bool tools_import(const Server *server, const char *archive, GError **error);
