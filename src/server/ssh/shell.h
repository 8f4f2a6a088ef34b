/* A lane for a session channel: a shell, a command or sftp, run as an exec session of the job. */
#pragma once

#include "server/ssh/listeners.h"

/* Takes over the channel, and borrows the rest. */
Lane *shell_new(Server *server, const Job *job, Listeners *listeners, ssh_channel channel);
