/* One run of the checks over some workers or nodes. It blocks, belongs to one thread, and changes
 * nothing in the database. */
#pragma once

#include "server/checks/result.h"
#include "server/checks/settings.h"
#include "server/jobs/job.h"
#include "server/server.h"

/* A worker, or a node by itself. */
typedef struct {
    char *node;
    int rank;            /* NO_RANK unless the worker's container is there. */
    GStrv cards;         /* The real ones, as the node calls them. */
    const char *no_burn; /* Why it has none to burn, though it has cards; or NULL. */
    int64_t share_milli; /* Of each. */
    bool crowded;        /* Other jobs are on the node, and may be why it is slow. */
    bool first_on_node;  /* It stands for the node in the checks of whole nodes. */
} Subject;

typedef struct Exam Exam;
struct Exam {
    Server *server;
    const CheckSettings *settings;
    Job *job;         /* NULL for a node's. */
    GArray *subjects; /* Of Subject. */
    bool in_use;      /* Commands run there, so only wrong data is the hardware's fault. */
    bool light;       /* It takes little of the cards' memory, which a job may want. */
    bool forgives_slow_link;

    /* Asked a few times a second. Optional. */
    bool (*is_wanted)(const Exam *exam);

    GPtrArray *results; /* Of Result. */
    /* Once this is set, as when an agent goes, nothing more is run and the results are void. */
    GError *interruption;
};

/* The first is for a job's workers; without `containers`, for the nodes and cards that they had. */
Exam *exam_of_job(Server *server, Job *job, bool containers, GError **error);
Exam *exam_new(Server *server);

/* Takes over what the subject points to. */
void exam_add_subject(Exam *exam, Subject subject);

static inline const Subject *exam_subject(const Exam *exam, guint index)
{
    return &g_array_index(exam->subjects, Subject, index);
}

/* Adds a copy, and returns it. */
Result *exam_add_result(Exam *exam, Result result);

/* The results from that one on, borrowed. */
GPtrArray *exam_results_from(const Exam *exam, guint first);

/* False once it is interrupted, which it is if it is no longer wanted. */
bool exam_goes_on(Exam *exam);

/* Those with a worker of any other job. */
GHashTable *nodes_with_other_jobs(Server *server, int64_t job, GError **error);

void exam_free(Exam *exam);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exam, exam_free)
