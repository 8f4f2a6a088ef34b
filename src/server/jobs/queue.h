/* Joins the pure scheduler to the database: committed jobs, nodes and rules go in, and its
 * decisions come out as a change of their own. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct Queue Queue;

Queue *queue_new(Server *server);
void queue_free(Queue *queue);

/* The scheduler, locked until the scope ends. Never hold one over I/O, or take a second. */
typedef struct {
    Scheduler *scheduler;
    Queue *queue;
    uint64_t version; /* Grows whenever the scheduler is told a fact. */
} QueueLock;

QueueLock queue_lock(Queue *queue);
void queue_unlock(QueueLock *lock);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QueueLock, queue_unlock)

/* A reference to the rules in force. */
Policy *queue_policy(Queue *queue);

/* Whether it would start a job, but for the state folder's full disk. */
bool queue_is_out_of_room(const Queue *queue);

/* The rest is for the writer thread. These five run as effects. */
void queue_update(Queue *queue, const Job *job);
void queue_claim(Queue *queue, int64_t job, const Placement *placement);
void queue_set_node(Queue *queue, const NodeFacts *node);
void queue_forget_node(Queue *queue, const char *name);
void queue_set_policy(Queue *queue, Policy *policy);

/* For a change to nodes or rules, which the scheduler will not know of until it is committed:
 * nothing is decided until then. */
void queue_defer_decisions(Txn *txn);

/* Whether the group of changes in hand has one that the scheduler is yet to hear of. */
bool queue_is_deferring(const Queue *queue);

/* For a change that adds a job to the queue: it is among the arrivals until it is committed. */
void queue_expect(Txn *txn, Job *job);
const GPtrArray *queue_arrivals(const Queue *queue); /* Of JobFacts. */
