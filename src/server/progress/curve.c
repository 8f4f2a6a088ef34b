#include "server/progress/curve.h"

#include "server/progress/number_line.h"

#include <math.h>

Curve *curve_new(const char *name)
{
    Curve *curve = g_new(Curve, 1);
    *curve = (Curve){g_strdup(name), .reports_per_point = 1,
                     .points = g_array_new(false, false, sizeof(CurvePoint))};
    return curve;
}

void curve_free(Curve *curve)
{
    g_array_unref(curve->points);
    g_free(curve->name);
    g_free(curve);
}

static CurvePoint *point_at(const Curve *curve, guint index)
{
    return &g_array_index(curve->points, CurvePoint, index);
}

static CurvePoint merged(CurvePoint earlier, CurvePoint later)
{
    uint32_t finite = earlier.finite + later.finite;
    double weight = finite ? (double)later.finite / finite : 0;
    /* So that a constant stays exactly itself. */
    double mean =
        earlier.mean == later.mean ? later.mean : earlier.mean * (1 - weight) + later.mean * weight;
    return (CurvePoint){later.step, later.time_ms, mean, earlier.reports + later.reports, finite};
}

static void halve(Curve *curve)
{
    guint count = curve->points->len / 2;
    for (guint i = 0; i < count; i++) {
        *point_at(curve, i) = merged(*point_at(curve, 2 * i), *point_at(curve, 2 * i + 1));
    }
    g_array_set_size(curve->points, count);
    curve->reports_per_point = MIN(curve->reports_per_point, G_MAXUINT32 / 4) * 2;
}

void curve_add(Curve *curve, int64_t step, int64_t time_ms, double value)
{
    bool finite = isfinite(value);
    const CurvePoint point = {step, time_ms, finite ? value : 0, 1, finite};
    CurvePoint *last = curve->points->len ? point_at(curve, curve->points->len - 1) : NULL;
    curve->latest = value;
    if (last && last->reports < curve->reports_per_point) {
        *last = merged(*last, point);
        return;
    }
    if (curve->points->len == CURVE_POINTS_MAX) {
        halve(curve);
    }
    g_array_append_val(curve->points, point);
}

void curve_rewind(Curve *curve, int64_t step)
{
    guint kept = curve->points->len;
    while (kept > 0 && point_at(curve, kept - 1)->step >= step) {
        kept--;
    }
    g_array_set_size(curve->points, kept);
    curve->reports_per_point = kept ? curve->reports_per_point : 1;
}

json_t *curve_value_to_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *curve_to_json(const Curve *curve, guint points)
{
    json_t *steps = json_array(), *times = json_array(), *values = json_array();
    guint count = curve->points->len, given = MIN(points, count);
    for (guint n = 0, next = 0; n < given; n++) {
        CurvePoint point = *point_at(curve, next++);
        while (next < (n + 1) * count / given) {
            point = merged(point, *point_at(curve, next++));
        }
        json_array_append_new(steps,
                              point.step == NO_STEP ? json_null() : json_integer(point.step));
        json_array_append_new(times, json_milli(point.time_ms));
        json_array_append_new(values, curve_value_to_json(point.finite ? point.mean : NAN));
    }
    return json_pack("{so so so so}", "name", json_text(curve->name), "steps", steps, "times",
                     times, "values", values);
}
