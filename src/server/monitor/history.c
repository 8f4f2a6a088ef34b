#include "server/monitor/history.h"

#include "server/monitor/blend.h"

enum {
    VALUES_MAX = 720
};

const Range history_ranges[] = {
    {"live", 5 * MINUTE_MS}, {"1h", HOUR_MS},      {"1d", DAY_MS},
    {"7d", 7 * DAY_MS},      {"30d", 30 * DAY_MS}, {0},
};

static void track_free(void *data)
{
    Track *track = data;
    g_free(track->name);
    g_array_unref(track->points);
    g_free(track);
}

History *history_new(void)
{
    History *history = g_new(History, 1);
    history->tracks = g_ptr_array_new_with_free_func(track_free);
    return history;
}

void history_free(History *history)
{
    g_ptr_array_unref(history->tracks);
    g_free(history);
}

Track *history_track(History *history, const char *name, bool or_add)
{
    for (guint i = 0; i < history->tracks->len; i++) {
        Track *track = history->tracks->pdata[i];
        if (g_str_equal(track->name, name)) {
            return track;
        }
    }
    if (!or_add) {
        return NULL;
    }
    Track *track = g_new(Track, 1);
    *track = (Track){g_strdup(name), g_array_new(false, false, sizeof(Point))};
    g_ptr_array_add(history->tracks, track);
    return track;
}

static Point *point_at(const Track *track, guint index)
{
    return &g_array_index(track->points, Point, index);
}

static Point point_of(Span span, const Reading *reading)
{
    Point point = {span};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        point.of[metric] = (float)reading->of[metric];
    }
    return point;
}

/* Weighs it by how much of it lies within the span, and returns that. */
static int64_t blend_point(Blend *blend, const Point *point, Span within)
{
    int64_t overlap_ms =
        MIN(point->span.end_ms, within.end_ms) - MAX(point->span.start_ms, within.start_ms);
    if (overlap_ms <= 0) {
        return 0;
    }
    Reading reading;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        reading.of[metric] = point->of[metric];
    }
    blend_add(blend, &reading, (double)overlap_ms);
    return overlap_ms;
}

Span history_span(const History *history)
{
    Span whole = {0};
    for (guint t = 0; t < history->tracks->len; t++) {
        const Track *track = history->tracks->pdata[t];
        for (guint i = 0; i < track->points->len; i++) {
            Span span = point_at(track, i)->span;
            whole.start_ms = whole.end_ms ? MIN(whole.start_ms, span.start_ms) : span.start_ms;
            whole.end_ms = MAX(whole.end_ms, span.end_ms);
        }
    }
    return whole;
}

void track_add(Track *track, Span span, const Reading *reading)
{
    Point point = point_of(span, reading);
    g_array_append_val(track->points, point);
}

void history_extend(History *history, const History *later)
{
    for (guint t = 0; t < later->tracks->len; t++) {
        const Track *from = later->tracks->pdata[t];
        Track *to = history_track(history, from->name, true);
        int64_t end_ms = to->points->len ? point_at(to, to->points->len - 1)->span.end_ms : 0;
        for (guint i = 0; i < from->points->len; i++) {
            if (point_at(from, i)->span.end_ms > end_ms) {
                g_array_append_vals(to->points, point_at(from, i), 1);
            }
        }
    }
}

void history_drop_until(History *history, int64_t time_ms)
{
    for (guint t = history->tracks->len; t-- > 0;) {
        Track *track = history->tracks->pdata[t];
        guint kept = 0;
        for (guint i = 0; i < track->points->len; i++) {
            if (point_at(track, i)->span.end_ms > time_ms) {
                *point_at(track, kept++) = *point_at(track, i);
            }
        }
        g_array_set_size(track->points, kept);
        if (kept == 0) {
            g_ptr_array_remove_index(history->tracks, t);
        }
    }
}

/* Each step is a multiple of the one before, so merging never has to split a point. */
int64_t history_step_ms(int64_t length_ms, int64_t least_ms)
{
    static const int steps_s[] = {1, 5, 10, 30, 60, 120, 600, 1200, 3600};
    int64_t step_ms = 0;
    for (size_t i = 0; i == 0 || step_ms < least_ms || step_ms * VALUES_MAX < length_ms; i++) {
        step_ms = i < G_N_ELEMENTS(steps_s) ? steps_s[i] * INT64_C(1000) : 2 * step_ms;
    }
    return step_ms;
}

/* The step of the grid that it is kept on, and within that the one that it belongs to. */
static Span cell_of(const Point *point, int64_t life_ms, int64_t now_ms)
{
    const Range *range = history_ranges;
    while (range->name && range->length_ms < now_ms - point->span.end_ms) {
        range++;
    }
    int64_t step_ms = history_step_ms(range->name ? MIN(range->length_ms, life_ms) : life_ms, 0);
    int64_t start_ms = point->span.start_ms - point->span.start_ms % step_ms;
    return (Span){start_ms, start_ms + step_ms};
}

static void track_thin(Track *track, int64_t life_ms, int64_t now_ms)
{
    guint kept = 0;
    for (guint i = 0; i < track->points->len;) {
        Span merged = point_at(track, i)->span;
        Blend blend = {0};
        blend_point(&blend, point_at(track, i), merged);
        for (i++; i < track->points->len; i++) {
            const Point *next = point_at(track, i);
            Span cell = cell_of(next, life_ms, now_ms);
            if (merged.start_ms < cell.start_ms || merged.start_ms > next->span.start_ms) {
                break;
            }
            blend_point(&blend, next, next->span);
            merged.end_ms = MAX(merged.end_ms, next->span.end_ms);
        }
        Reading reading = blend_of_moments(&blend);
        *point_at(track, kept++) = point_of(merged, &reading);
    }
    g_array_set_size(track->points, kept);
}

void history_thin(History *history, int64_t now_ms)
{
    Span life = history_span(history);
    for (guint t = 0; t < history->tracks->len; t++) {
        track_thin(history->tracks->pdata[t], life.end_ms - life.start_ms, now_ms);
    }
}

void track_resample(const Track *track, int64_t start_ms, int64_t step_ms, size_t count,
                    Reading *readings)
{
    g_autofree Blend *blends = g_new0(Blend, count);
    for (guint i = 0; i < track->points->len; i++) {
        const Point *point = point_at(track, i);
        for (size_t step = (size_t)(MAX(point->span.start_ms - start_ms, 0) / step_ms);
             step < count; step++) {
            int64_t from_ms = start_ms + (int64_t)step * step_ms;
            if (!blend_point(&blends[step], point, (Span){from_ms, from_ms + step_ms})) {
                break;
            }
        }
    }
    for (size_t step = 0; step < count; step++) {
        readings[step] = blend_of_moments(&blends[step]);
    }
}

Reading track_summarise(const Track *track, Span span, int64_t *covered_ms)
{
    Blend blend = {0};
    *covered_ms = 0;
    for (guint i = 0; i < track->points->len; i++) {
        *covered_ms += blend_point(&blend, point_at(track, i), span);
    }
    return blend_of_moments(&blend);
}
