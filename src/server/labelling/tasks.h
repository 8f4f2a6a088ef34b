/* A project's work that takes longer than a request should: scans and exports. A project has one at
 * a time, and one that a restart cuts short begins again. */
#pragma once

#include "server/labelling/project.h"

typedef struct LabelTasks LabelTasks;

typedef struct {
    Server *server;
    int64_t id, user_id, created_ms;
    Project *project;
    json_t *details;    /* What was asked for. The work adds what came of it. */
    int64_t dataset_id; /* Not 0 if an earlier try got as far as handing its export over. */
    /* Private to tasks.c. */
    LabelTasks *tasks;
    int64_t done, total, reported_ms;
} LabelTask;

/* Runs on one of the tasks' threads. */
typedef bool LabelWork(LabelTask *task, GError **error);
LabelWork label_scan, label_export;

/* Records progress. Fails if the task is to end, so call it often. */
bool label_task_advance(LabelTask *task, int64_t done, int64_t total, GError **error);
/* The same, but without the database, and so blind to a removal of the project. */
bool label_task_goes_on(const LabelTask *task, GError **error);

/* The rest is for any thread. `kind` is "scan" or "export". */
bool label_tasks_add(Txn *txn, int64_t project_id, int64_t user_id, const char *kind,
                     const json_t *details, GError **error);

/* For an import while it unpacks and parses, which takes so much memory that the site does one at a
 * time. */
GMutex *label_tasks_parsing_lock(LabelTasks *tasks);

/* The newest first. */
json_t *label_tasks_to_json(Db *db, int64_t project_id, GError **error);

LabelTasks *label_tasks_start(Server *server, GError **error);
/* Ends its threads. What is unfinished is left for the next server. */
void label_tasks_stop(LabelTasks *tasks);
void label_tasks_free(LabelTasks *tasks);
