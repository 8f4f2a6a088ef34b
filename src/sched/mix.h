/* What the jobs that come next are likely to ask for, learned from those that were submitted. */
#pragma once

#include "sched/index.h"

enum {
    KINDS_MAX = 128,
    MODEL_BITS = 64,
};

/* Workers that want the same of a GPU, and about as many CPUs and as much memory. */
typedef struct {
    Resources each;
    uint64_t models; /* The bits of the cards that they accept. */
    double weight;   /* Their part of all the GPU capacity that is asked for. */
} Kind;

typedef struct {
    Kind kinds[KINDS_MAX];
    int kind_count;
    /* For a card with so many thousandths free: how many of them are likely to stay empty. */
    double waste[WHOLE_CARD];
    /* For each model: the demand that insists on it, against its supply. 1 is an average card's. */
    double scarcity[MODEL_BITS];
    struct Memo
        *memo; /* Of fragmentation.c: one block, which is freed when the forecast changes. */
} Forecast;

Mix *mix_new(void);
Mix *mix_copy(const Mix *mix);
void mix_free(Mix *mix);

void mix_learn(Mix *mix, const Request *request);

/* Valid until the next call. It is made anew only once the mix or the cards have changed enough. */
Forecast *mix_forecast(const Scheduler *scheduler);
