/* The record of who held what, and when: a row of the workers table for each rank of each attempt.
 * It outlives its jobs. */
#pragma once

#include "server/jobs/verdict.h"

/* For the job's current attempt, as it is placed and as it ends. */
bool ledger_open(Txn *txn, const Job *job, GError **error);

/* The attempt then stands in the record with its last CPUs and memory. */
bool ledger_resize(Txn *txn, const Job *job, GError **error);
bool ledger_close(Txn *txn, const Job *job, const Verdict *verdict, GError **error);

/* How one worker is doing. */
typedef struct {
    JobState state;  /* Running, or a finished one. */
    int exit_code;   /* Or NO_EXIT_CODE. */
    char *addresses; /* A JSON list, or NULL to leave them as they are. */
} WorkerNote;

/* An end that is recorded stands. A worker that has none when its attempt ends gets the verdict. */
bool ledger_note_worker(Txn *txn, WorkerId worker, const WorkerNote *note, GError **error);

/* The attempt that a whole row belongs to. Its strings are borrowed from the row. */
JobFacts ledger_facts(Rows *row);

/* A Change, for a server that starts: gives the scheduler the recent past, for fair share. */
Change ledger_recall;
