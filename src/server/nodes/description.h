/* A node as its row describes it: what it has, and what administrators have said of it. */
#pragma once

#include "db/writer.h"
#include "sched/scheduler.h"

typedef struct {
    NodeFacts facts;
    json_t *inventory;
    json_t *labels; /* An object. */
} NodeDescription;

/* The whole row of the nodes table. */
Rows *node_find(Db *db, const char *name, GError **error);

NodeDescription *node_description_from_row(Rows *row);
void node_description_free(NodeDescription *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodeDescription, node_description_free)

/* Ends every change to a node's row: tells the scheduler after the commit, if the node has reported
 * by then. */
bool node_announce(Txn *txn, const char *name, GError **error);
