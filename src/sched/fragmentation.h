/* How much GPU capacity a placement would strand, judged by the shapes that have been submitted. */
#pragma once

#include "sched/index.h"

Mix *mix_new(void);
Mix *mix_copy(const Mix *mix);
void mix_free(Mix *mix);

void mix_learn(Mix *mix, const Request *request);

/* How much more of the partition's GPUs, in thousandths, would be of no use to a typical job if one
 * worker took these cards. Below zero if it uses up what was stranded. */
double fragmentation_growth(const Scheduler *scheduler, const Partition *partition,
                            const Request *request, Card *const *cards, int count);
