#include "server/monitor/blend.h"

void blend_add(Blend *blend, const Reading *reading, double weight)
{
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        double value = reading->of[metric];
        if (!isnan(value)) {
            blend->of[metric].sum += value * weight;
            blend->of[metric].weight += weight;
            blend->of[metric].max = MAX(blend->of[metric].max, value);
        }
    }
}

static Reading conclude(const Blend *blend, bool of_moments)
{
    Reading reading = reading_none();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        Fold fold = of_moments ? metric_info(metric)->during : metric_info(metric)->across;
        double sum = blend->of[metric].sum, weight = blend->of[metric].weight;
        if (weight > 0) {
            reading.of[metric] = fold == FOLD_SUM    ? sum
                                 : fold == FOLD_MEAN ? sum / weight
                                                     : blend->of[metric].max;
        }
    }
    return reading;
}

Reading blend_of_things(const Blend *blend)
{
    return conclude(blend, false);
}

Reading blend_of_moments(const Blend *blend)
{
    return conclude(blend, true);
}
