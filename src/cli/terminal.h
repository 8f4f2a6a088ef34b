/* Joins this process's stdin, stdout and stderr to a remote command, over the WebSocket protocol
 * that the API gives for /jobs/{id}/exec. */
#pragma once

#include "http/websocket.h"

/* With `tty`, a local terminal is raw meanwhile and its size is passed on. */
bool terminal_attach(WebSocket *socket, char *const *command, bool tty, int *exit_code,
                     GError **error);
