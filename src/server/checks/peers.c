#include "server/checks/peers.h"

#include "base/order.h"

static int by_value(const void *left, const void *right)
{
    return compare_reals(*(const double *)left, *(const double *)right);
}

double peers_usual_rate(GArray *rates)
{
    g_array_sort(rates, by_value);
    return rates->len > 0 ? g_array_index(rates, double, rates->len / 2) : 0;
}

static bool is_comparable(const Result *result)
{
    return result->kind && result->rate > 0 && result->outcome == CHECK_PASSED;
}

void peers_find_slow(const GPtrArray *results, double slow_part, Blame blame)
{
    g_autoptr(GHashTable) by_kind =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < results->len; i++) {
        const Result *result = results->pdata[i];
        if (!is_comparable(result)) {
            continue;
        }
        if (!g_hash_table_contains(by_kind, result->kind)) {
            g_hash_table_insert(by_kind, result->kind, g_array_new(false, false, sizeof(double)));
        }
        g_array_append_val(g_hash_table_lookup(by_kind, result->kind), result->rate);
    }
    for (guint i = 0; i < results->len; i++) {
        Result *result = results->pdata[i];
        double usual = is_comparable(result)
                           ? peers_usual_rate(g_hash_table_lookup(by_kind, result->kind))
                           : 0;
        if (result->rate < slow_part * usual) {
            result->rate_min = slow_part * usual;
            result_set(result, CHECK_SLOW, blame, "%.0f%% of what its peers reach",
                       100 * result->rate / usual);
        }
    }
}

void peers_doubt_common_failure(const GPtrArray *results)
{
    const char *node = NULL;
    bool several = false;
    for (guint i = 0; i < results->len; i++) {
        const Result *result = results->pdata[i];
        if (result->outcome == CHECK_PASSED) {
            return;
        }
        if (result->blame != BLAME_NOTHING) {
            several |= node && !g_str_equal(node, result->node);
            node = result->node;
        }
    }
    for (guint i = 0; several && i < results->len; i++) {
        Result *result = results->pdata[i];
        if (result->blame != BLAME_NOTHING) {
            result_set(result, result->outcome, BLAME_UNKNOWN,
                       "%s (as on every node, so the check itself may be at fault)",
                       result->detail);
        }
    }
}
