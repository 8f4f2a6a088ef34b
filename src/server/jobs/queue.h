/* Joins the pure scheduler to the database: committed jobs and nodes go in, and its decisions come
 * out as a change of their own. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

typedef struct Queue Queue;

Queue *queue_new(Server *server);
void queue_free(Queue *queue);

/* These two run as effects, on the writer thread. */
void queue_update(Queue *queue, const Job *job);
void queue_set_node(Queue *queue, const char *name, Resources size, char *const *gpus);

/* As the scheduler's functions of the same names. */
bool queue_admit(Queue *queue, Resources *wanted, const char **key, GError **error);
char *queue_explain(Queue *queue, int64_t job);
GStrv queue_room(Queue *queue, const char *node, Resources *room);
