#include "server/monitor/blocks.h"

#include <string.h>

#define MAGIC "BRD1"

enum {
    WORD = 4,
    HEADER_BYTES = 3 * WORD,
    SPAN_BYTES = 4 * WORD,
    /* So that damage costs only a part of a long history. */
    POINTS_PER_BLOCK = 256,
};

G_STATIC_ASSERT(METRIC_COUNT <= 32 && sizeof(float) == WORD);

typedef union {
    float number;
    uint32_t word;
} FloatBits;

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ bytes[i]) * 16777619U;
    }
    return hash;
}

static uint8_t *put(uint8_t *at, uint32_t word)
{
    word = GUINT32_TO_LE(word);
    return mempcpy(at, &word, WORD);
}

static uint32_t take(const uint8_t **at)
{
    uint32_t word;
    memcpy(&word, *at, WORD);
    *at += WORD;
    return GUINT32_FROM_LE(word);
}

static uint8_t *put_time(uint8_t *at, int64_t time_ms)
{
    return put(put(at, (uint32_t)time_ms), (uint32_t)(time_ms >> 32));
}

static int64_t take_time(const uint8_t **at)
{
    uint64_t low = take(at);
    return (int64_t)(low | (uint64_t)take(at) << 32);
}

static size_t point_bytes(uint32_t metrics)
{
    return SPAN_BYTES + WORD * (size_t)__builtin_popcount(metrics);
}

static uint32_t metrics_in(const Point *points, size_t count)
{
    uint32_t metrics = 0;
    for (size_t i = 0; i < count; i++) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            metrics |= isnan(points[i].of[metric]) ? 0 : 1U << metric;
        }
    }
    return metrics;
}

static void append_block(GByteArray *bytes, const char *name, const Point *points, size_t count)
{
    uint32_t metrics = metrics_in(points, count);
    size_t size = WORD + strlen(name) + 1 + count * point_bytes(metrics);
    g_byte_array_set_size(bytes, bytes->len + HEADER_BYTES + size);
    uint8_t *body = bytes->data + bytes->len - size;
    uint8_t *at = mempcpy(put(body, metrics), name, strlen(name) + 1);
    for (const Point *point = points; point < points + count; point++) {
        at = put_time(put_time(at, point->span.start_ms), point->span.end_ms);
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            at = metrics & 1U << metric ? put(at, (FloatBits){point->of[metric]}.word) : at;
        }
    }
    put(put(mempcpy(body - HEADER_BYTES, MAGIC, WORD), size), checksum(body, size));
}

GByteArray *blocks_encode(const History *history)
{
    GByteArray *bytes = g_byte_array_new();
    for (guint t = 0; t < history->tracks->len; t++) {
        const Track *track = history->tracks->pdata[t];
        for (guint i = 0; i < track->points->len; i += POINTS_PER_BLOCK) {
            append_block(bytes, track->name, &g_array_index(track->points, Point, i),
                         MIN(track->points->len - i, POINTS_PER_BLOCK));
        }
    }
    return bytes;
}

/* The metrics of a later release come last, and are passed over. */
static Point decode_point(const uint8_t *at, uint32_t metrics)
{
    Point point;
    point.span.start_ms = take_time(&at);
    point.span.end_ms = take_time(&at);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        point.of[metric] = metrics & 1U << metric ? (FloatBits){.word = take(&at)}.number : NAN;
    }
    return point;
}

/* Returns its size, or 0 if there is no sound block there. */
static size_t decode_block(History *history, const uint8_t *block, size_t available)
{
    if (available < HEADER_BYTES) {
        return 0;
    }
    const uint8_t *at = block + WORD;
    size_t size = take(&at);
    uint32_t expected = take(&at);
    if (size <= WORD || size > available - HEADER_BYTES || checksum(at, size) != expected) {
        return 0;
    }
    const uint8_t *end = at + size;
    uint32_t metrics = take(&at);
    const uint8_t *name_end = memchr(at, '\0', end - at);
    if (!name_end) {
        return 0;
    }
    Track *track = history_track(history, (const char *)at, true);
    for (at = name_end + 1; (size_t)(end - at) >= point_bytes(metrics);
         at += point_bytes(metrics)) {
        Point point = decode_point(at, metrics);
        g_array_append_val(track->points, point);
    }
    return HEADER_BYTES + size;
}

History *blocks_decode(const void *bytes, size_t size)
{
    History *history = history_new();
    const uint8_t *at = bytes, *end = at + size;
    while ((at = memmem(at, end - at, MAGIC, WORD))) {
        at += decode_block(history, at, end - at) ?: 1;
    }
    return history;
}
