/* A line that names the format, and then a GVariant, whose arrays of fixed size are the very ones
 * that are in memory. Saving a thousand jobs' curves therefore costs little but the writing. */
#include "server/progress/numbers_file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

#include <string.h>

#define HEADER "berth numbers 1\n" /* Its length keeps the rest aligned. */
#define POINT "(xxduu)"
#define CURSOR "(xx)"
#define CURVE "(siidua" POINT ")"
#define WHOLE "(ixii(xx)(xx)(xx)a" CURSOR "a" CURVE ")"
/* The same, with the arrays as values of their own. */
#define CURVE_PARTS "(&siidu@a" POINT ")"
#define WHOLE_PARTS "(ixii(xx)(xx)(xx)@a" CURSOR "@a" CURVE ")"

#define FILE_BYTES_MAX (16 * MIB)

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static GVariant *array_to_variant(const char *type, GArray *array)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE(type), array->data, array->len,
                                     g_array_get_element_size(array));
}

static void array_from_variant(GArray *array, GVariant *variant, size_t count_max)
{
    size_t count = 0;
    const void *items = g_variant_get_fixed_array(variant, &count, g_array_get_element_size(array));
    g_array_append_vals(array, items, MIN(count, count_max));
}

GBytes *numbers_encode(const Numbers *numbers)
{
    g_auto(GVariantBuilder) curves = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" CURVE));
    for (guint i = 0; i < numbers->curves->len; i++) {
        const Curve *curve = numbers->curves->pdata[i];
        g_variant_builder_add(&curves, CURVE_PARTS, curve->name, curve->attempt, curve->rank,
                              curve->latest, curve->reports_per_point,
                              array_to_variant(POINT, curve->points));
    }
    g_autoptr(GVariant) whole = g_variant_ref_sink(g_variant_new(
        WHOLE_PARTS, numbers->attempt, numbers->total_steps, numbers->step_attempt,
        numbers->step_rank, numbers->latest.step, numbers->latest.time_ms, numbers->older.step,
        numbers->older.time_ms, numbers->newer.step, numbers->newer.time_ms,
        array_to_variant(CURSOR, numbers->cursors), g_variant_builder_end(&curves)));
    GString *encoded = g_string_new(HEADER);
    g_string_append_len(encoded, g_variant_get_data(whole), (gssize)g_variant_get_size(whole));
    return g_string_free_to_bytes(encoded);
}

bool numbers_save(const char *folder, GBytes *encoded, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "numbers", NULL);
    return folder_make(folder, 0700, error) && file_write(path, g_bytes_get_data(encoded, NULL),
                                                          g_bytes_get_size(encoded), 0600, error);
}

static Curve *decode_curve(GVariant *variant)
{
    const char *name = NULL;
    g_variant_get_child(variant, 0, "&s", &name);
    Curve *curve = curve_new(name);
    g_autoptr(GVariant) points = NULL;
    g_variant_get(variant, CURVE_PARTS, NULL, &curve->attempt, &curve->rank, &curve->latest,
                  &curve->reports_per_point, &points);
    array_from_variant(curve->points, points, CURVE_POINTS_MAX);
    return curve;
}

static Numbers *decode(GVariant *whole)
{
    Numbers *numbers = numbers_new();
    g_autoptr(GVariant) cursors = NULL, curves = NULL;
    g_variant_get(whole, WHOLE_PARTS, &numbers->attempt, &numbers->total_steps,
                  &numbers->step_attempt, &numbers->step_rank, &numbers->latest.step,
                  &numbers->latest.time_ms, &numbers->older.step, &numbers->older.time_ms,
                  &numbers->newer.step, &numbers->newer.time_ms, &cursors, &curves);
    array_from_variant(numbers->cursors, cursors, SIZE_MAX);
    for (size_t i = 0; i < g_variant_n_children(curves); i++) {
        g_autoptr(GVariant) curve = g_variant_get_child_value(curves, i);
        g_ptr_array_add(numbers->curves, decode_curve(curve));
    }
    return numbers;
}

Numbers *numbers_load(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "numbers", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return numbers_new();
    }
    size_t size = 0;
    g_autofree char *encoded = file_read(path, FILE_BYTES_MAX, &size, error);
    if (!encoded) {
        return NULL;
    }
    g_autoptr(GVariant) whole = g_str_has_prefix(encoded, HEADER)
                                    ? g_variant_ref_sink(g_variant_new_from_data(
                                          G_VARIANT_TYPE(WHOLE), encoded + strlen(HEADER),
                                          size - strlen(HEADER), false, NULL, NULL))
                                    : NULL;
    if (!whole || !g_variant_is_normal_form(whole)) {
        error_set(error, ERROR_INTERNAL, "%s is damaged, or from a later Berth", path);
        return NULL;
    }
    return decode(whole);
}
