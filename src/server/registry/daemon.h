/* Runs the CNCF registry while it is wanted, on a unix socket that only the server's account can
 * reach. It checks nobody: the gateway does. Safe from any thread. */
#pragma once

#include "server/server.h"

typedef struct RegistryDaemon RegistryDaemon;

RegistryDaemon *registry_daemon_new(const Server *server);

/* After every hold has been released. */
void registry_daemon_free(RegistryDaemon *daemon);

/* Starts it unless it runs, and keeps it running until the release. Returns its socket's path,
 * which is borrowed. */
const char *registry_daemon_hold(RegistryDaemon *daemon, GError **error);
void registry_daemon_release(RegistryDaemon *daemon);

/* The program's path, or NULL if it is not installed. */
char *registry_daemon_program(void);
