/* The steps of an environment's life. Each runs inside a Change, on one that it loaded, and stores
 * it. `source` (optional) is the request that the settings came from, for naming a line. */
#pragma once

#include "server/environments/environment.h"

/* Whether its latest job waits, starts or runs. */
bool environment_is_wanted(const Environment *environment);

/* Queues a new job, which waits for any earlier one to be gone. */
bool environment_start(Txn *txn, Environment *environment, const Document *source, GError **error);

/* Refuses settings that could never start, and starts nothing. */
bool environment_vet(Txn *txn, Environment *environment, const Document *source, GError **error);

bool environment_stop(Txn *txn, const Environment *environment, const char *reason, GError **error);

/* If the new job is refused, the old one runs on. */
bool environment_restart(Txn *txn, Environment *environment, const char *by, const Document *source,
                         GError **error);

/* Its layers stay for a week, unless `purge`. */
bool environment_remove(Txn *txn, Environment *environment, bool purge, GError **error);

/* For a job that is being placed: gives it what its environment, if it has one, last saved. */
bool environment_equip_job(Txn *txn, Job *job, GError **error);

/* Refuses if an environment or a snapshot has its settings or its image from that job. */
bool environments_spare_job(Db *db, const Job *job, GError **error);
