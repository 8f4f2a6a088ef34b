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
