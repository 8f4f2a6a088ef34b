/* What the database wants of the caches, at one moment. */
#pragma once

#include "server/jobs/job.h"
#include "server/server.h"

/* One dataset of one job that has not ended. */
typedef struct {
    int64_t job_id;
    int attempt;
    JobState state;
    int64_t queued_ms, placed_ms;
    bool is_held, was_told; /* The second is of a read that failed. */
    char *digest;
} Need;

typedef struct {
    GArray *needs; /* Oldest job first. */
    bool has_waiting_jobs;
    GHashTable *users;  /* The names by which caches may know those jobs. */
    GHashTable *known;  /* The digests of all versions. */
    GHashTable *pinned; /* Those of the latest versions of pinned datasets. */
} Demand;

Demand *demand_survey(const Server *server, GError **error);

char *demand_name_of_waiting_job(int64_t job_id);

void demand_free(Demand *demand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Demand, demand_free)
