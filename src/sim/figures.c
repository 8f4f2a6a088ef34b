#include "sim/figures.h"

#include "base/order.h"

#include <math.h>

json_t *figure(double value)
{
    return json_real(round(value * 1000) / 1000);
}

WaitSummary waits_summarise(GArray *waits_ms)
{
    size_t count = waits_ms->len;
    if (count == 0) {
        return (WaitSummary){0};
    }
    g_array_sort(waits_ms, by_number);
    const int64_t *sorted = (const int64_t *)waits_ms->data;
    size_t p95 = (count * 95 - 1) / 100;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)sorted[i];
    }
    return (WaitSummary){sum / (double)count / 1000, (double)sorted[p95] / 1000,
                         (double)sorted[count - 1] / 1000};
}
