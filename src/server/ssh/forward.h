/* A lane that joins its channel to a stream socket, for every kind of forwarding. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"
#include "server/ssh/lane.h"

/* For a channel that the client has opened. Takes over that and `fd`, and borrows the job. */
Lane *forward_new(Server *server, const Job *job, ssh_channel channel, int fd);

/* Opens the channel as well: for what the client forwards from that address and port, or for its
 * key agent if `address` is NULL. */
Lane *forward_new_backward(Server *server, const Job *job, ssh_channel channel, int fd,
                           const char *address, int port);
