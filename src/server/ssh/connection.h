/* One SSH connection after its client has shown a key, on a thread of its own. */
#pragma once

#include "server/ssh/admission.h"

/* Returns true when the client goes. An error says why it has to, in words for the user. */
bool connection_serve(Server *server, ssh_session session, Pass *pass, GError **error);

/* Takes leave. The client shows `reason`, which may be NULL. */
void connection_end(ssh_session session, const char *reason);
