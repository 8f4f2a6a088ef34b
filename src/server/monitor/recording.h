/* Which histories there are, and how a scene goes into them. Names are freed with g_free(). */
#pragma once

#include "server/monitor/scene.h"
#include "server/monitor/store.h"
#include "server/server.h"

#define READINGS_FOLDER "readings"
#define SITE_HISTORY "site/all"

char *subject_of_node(const char *node);
char *subject_of_job(int64_t job);

char *history_name_of_node(const char *node);

/* Each is of all attempts. With NO_RANK, the job's totals are the own track of that history. */
char *history_name_of_job(const Job *job, int rank);

/* The scheduler's counts of cards and jobs. */
Reading site_counts(Server *server);

void record_scene(ReadingStore *store, const Scene *scene, const Reading *counts, Span span);
