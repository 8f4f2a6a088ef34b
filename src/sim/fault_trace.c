#include "sim/fault_trace.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/order.h"
#include "base/units.h"

#include <math.h>

#define DAY_MS 86400000.0

enum {
    DAYS_MAX = 36500
};

static bool read_event(const json_t *item, GHashTable *servers, FaultEvent *event, GError **error)
{
    const char *server = json_get_text(item, "node_id"), *type = json_get_text(item, "event_type");
    const json_t *time = json_object_get(item, "event_time");
    double days = json_number_value(time);
    if (!server) {
        return fail(error, ERROR_INVALID, "node_id must be text");
    }
    if (!json_is_number(time) || days < 0 || days > DAYS_MAX) {
        return fail(error, ERROR_INVALID, "event_time must be a number of days, from 0 to %d",
                    DAYS_MAX);
    }
    if (g_strcmp0(type, "fault_start") != 0 && g_strcmp0(type, "fault_end") != 0) {
        return fail(error, ERROR_INVALID, "event_type must be fault_start or fault_end");
    }
    if (!g_hash_table_contains(servers, server)) {
        g_hash_table_insert(servers, (char *)server, GUINT_TO_POINTER(g_hash_table_size(servers)));
    }
    *event =
        (FaultEvent){llround(days * DAY_MS), GPOINTER_TO_INT(g_hash_table_lookup(servers, server)),
                     g_str_equal(type, "fault_start")};
    return true;
}

static int by_time(const void *a, const void *b)
{
    return compare_numbers(((const FaultEvent *)a)->at_ms, ((const FaultEvent *)b)->at_ms);
}

static json_t *load_list(const char *path, GError **error)
{
    size_t size = 0;
    g_autofree char *text = file_read(path, 256 * MIB, &size, error);
    if (!text) {
        return NULL;
    }
    size_t mark = byte_order_mark_size(text);
    json_error_t problem;
    g_autoptr(json_t) list = json_loadb(text + mark, size - mark, 0, &problem);
    if (!list) {
        error_set(error, ERROR_INVALID, "%s: line %d: %s", path, problem.line, problem.text);
    } else if (json_array_size(list) == 0) {
        error_set(error, ERROR_INVALID, "%s: expected a list of at least one event", path);
        return NULL;
    }
    return g_steal_pointer(&list);
}

GArray *fault_trace_load(const char *path, int *servers, GError **error)
{
    g_autoptr(json_t) list = load_list(path, error);
    if (!list) {
        return NULL;
    }
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(FaultEvent));
    for (size_t i = 0; i < json_array_size(list); i++) {
        FaultEvent event;
        if (!read_event(json_array_get(list, i), numbers, &event, error)) {
            g_prefix_error(error, "%s: event %zu: ", path, i + 1);
            return NULL;
        }
        g_array_append_val(events, event);
    }
    g_array_sort(events, by_time); /* Stable. */
    *servers = (int)g_hash_table_size(numbers);
    return g_steal_pointer(&events);
}
