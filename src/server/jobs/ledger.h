/* The record of who held what, and when: a row of the workers table for each rank of each attempt.
 * It outlives its jobs. */
#pragma once

#include "server/jobs/job.h"

/* For the job's current attempt, as it is placed and as it ends. */
bool ledger_open(Txn *txn, const Job *job, GError **error);
bool ledger_close(Txn *txn, const Job *job, Cause cause, GError **error);

/* The attempt that a whole row belongs to. Its strings are borrowed from the row. */
JobFacts ledger_facts(Rows *row);

/* A Change, for a server that starts: gives the scheduler the recent past, for fair share. */
Change ledger_recall;
