/* How much GPU capacity a placement would strand, judged by the shapes that have been submitted. */
#pragma once

#include "sched/index.h"

/* How much more of the partition's GPUs, in thousandths, is likely to stay idle if one worker takes
 * these cards. Below zero if it uses up what was stranded. */
int64_t fragmentation_growth(const Scheduler *scheduler, const Partition *partition,
                             const Request *request, Card *const *cards, int count);
