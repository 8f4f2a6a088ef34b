/* Warns each running job, once, that its time limit is near: with an event, and with a signal to
 * every worker if it named one. For the writer thread. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct Warner Warner;

Warner *warner_new(Server *server);
void warner_update(Warner *warner, const Job *job);
void warner_free(Warner *warner);

/* For a job that has reached its limit, perhaps while the server was down: adds the event unless it
 * has had one. */
bool job_warn_late(Txn *txn, Job *job, GError **error);
