/* Whether, and how often, a worker fits. */
#pragma once

#include "sched/index.h"

/* A request, with the circumstances in which it looks for room. */
typedef struct {
    const Request *request;
    const GPtrArray *partitions;
    uint64_t models; /* The bits of the cards that it accepts. */
    int64_t ends_ms;
    bool heed_holds; /* Unless ends_ms is within them. */
    bool idle;       /* Judge as if no job were running. */
    bool ignore_cordons, ignore_windows;
    const Pool *borrower; /* Its own pool, if the partitions are another's. */
} Ask;

/* To start now among a pool's partitions, heeding holds. */
Ask ask_in(const Scheduler *scheduler, const Pool *pool, const Request *request, int64_t now_ms);

/* Whether it may be on the node at all: its labels, a cordon, and maintenance. */
bool ask_suits_node(const Ask *ask, const Node *node);

/* How many of its workers a card could take: at most one, unless they are fractions. */
int64_t card_room(const Ask *ask, const Card *card);

/* How many of its workers fit, counting no further than `enough`. */
int partition_room(const Ask *ask, const Partition *partition, int enough);

/* Whether all its workers fit. */
bool ask_fits(const Ask *ask);
