/* Every node with who is on it and what it reads, as one caller may see that. The map and /metrics
 * are two ways of writing it down. */
#pragma once

#include "server/api/call.h"
#include "server/monitor/scene.h"
#include "server/nodes/description.h"

typedef struct {
    const Job *job;
    int64_t milli; /* Of the card. */
} Holder;

typedef struct {
    const GpuFacts *facts;
    GArray *holders;          /* NULL if it has none. */
    int64_t allocated_milli;  /* Other people's pods count too. */
    const char *device;       /* What the node calls it, by a holder's word; or NULL. */
    const CardSample *sample; /* Or NULL. */
} CardView;

typedef struct {
    NodeDescription *description;
    const char *state;
    bool connected;
    const NodeSample *sample; /* Or NULL. */
    Resources allocated;      /* Its CPUs and memory. */
    int job_count;
    const Job *last_job; /* For counting them. */
    CardView *cards;
} NodeView;

typedef struct {
    Scene *scene;
    Rows *rows;
    GPtrArray *nodes;    /* NodeView, by name. */
    GHashTable *visible; /* The ids of the jobs that the caller may see; NULL for all. */
} Overview;

Overview *overview_take(const Call *call, GError **error);
bool overview_shows(const Overview *overview, const Job *job);

/* Whether one of the node's cards has that sample. */
bool node_view_has_card(const NodeView *node, const CardSample *sample);

void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)
