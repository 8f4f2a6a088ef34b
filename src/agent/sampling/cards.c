#include "agent/sampling/cards.h"

#include "agent/inspector.h"
#include "agent/sampling/sensors.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "wire/reading.h"

enum {
    FRESH_PERIODS = 2,
    HUNG_PERIODS = 6,
    OPEN_AGAIN_MS = 60000,
};

struct Cards {
    /* The thread's own. */
    Sensors *sensors;
    GError *unopened;
    int64_t open_at_ms;

    GMutex lock; /* Guards what follows. */
    GCond changed;
    char *telemetry;
    int64_t asked_ms; /* 0 unless an answer is due. */
    int64_t answered_ms;
    json_t *answer;
    GError *failure;
};

static json_t *read_by_command(const char *command, GError **error)
{
    static const struct {
        const char *key;
        Metric metric;
    } columns[] = {
        {"used_memory_bytes", METRIC_GPU_MEMORY},
        {"utilisation", METRIC_GPU_UTILISATION},
        {"temperature", METRIC_GPU_TEMPERATURE},
        {"power", METRIC_GPU_POWER},
    };
    g_autoptr(json_t) lines = inspector_run_telemetry(command, error);
    json_t *cards = json_array();
    for (size_t index = 0; index < json_array_size(lines); index++) {
        const json_t *line = json_array_get(lines, index);
        json_t *card =
            json_pack("{sO sI}", "id", json_object_get(line, "id"), "index", (json_int_t)index);
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            json_object_set(card, metric_info(columns[i].metric)->name,
                            json_object_get(line, columns[i].key));
        }
        json_array_append_new(cards, card);
    }
    return cards;
}

static json_t *fetch(Cards *cards, const char *telemetry, GError **error)
{
    if (!cards->sensors && clock_monotonic_ms() >= cards->open_at_ms) {
        g_clear_error(&cards->unopened);
        cards->sensors = sensors_open(&cards->unopened);
        cards->open_at_ms = clock_monotonic_ms() + OPEN_AGAIN_MS;
    }
    if (cards->sensors) {
        return sensors_read(cards->sensors);
    }
    if (!telemetry && cards->unopened) {
        g_propagate_error(error, g_error_copy(cards->unopened));
    }
    return telemetry ? read_by_command(telemetry, error) : NULL;
}

/* Returns the telemetry command. */
static char *await_question(Cards *cards)
{
    LOCK(&cards->lock);
    while (!cards->asked_ms) {
        g_cond_wait(&cards->changed, &cards->lock);
    }
    return g_strdup(cards->telemetry);
}

G_GNUC_NORETURN static void *work(void *data)
{
    Cards *cards = data;
    for (;;) {
        g_autofree char *telemetry = await_question(cards);
        GError *failure = NULL;
        json_t *answer = fetch(cards, telemetry, &failure);
        LOCK(&cards->lock);
        json_decref(cards->answer);
        g_clear_error(&cards->failure);
        cards->answer = answer;
        cards->failure = failure;
        cards->answered_ms = clock_monotonic_ms();
        cards->asked_ms = 0;
        g_cond_broadcast(&cards->changed);
    }
}

Cards *cards_start(void)
{
    Cards *cards = g_new0(Cards, 1);
    g_mutex_init(&cards->lock);
    g_cond_init(&cards->changed);
    g_thread_unref(g_thread_new("cards", work, cards));
    return cards;
}

void cards_set_telemetry(Cards *cards, const char *command)
{
    LOCK(&cards->lock);
    g_free(cards->telemetry);
    cards->telemetry = command && *command ? g_strdup(command) : NULL;
}

json_t *cards_read(Cards *cards, int64_t period_ms, GError **problem)
{
    gint64 deadline_us = g_get_monotonic_time() + period_ms * G_TIME_SPAN_MILLISECOND / 4;
    LOCK(&cards->lock);
    cards->asked_ms = cards->asked_ms ?: clock_monotonic_ms();
    g_cond_broadcast(&cards->changed);
    while (cards->asked_ms && g_cond_wait_until(&cards->changed, &cards->lock, deadline_us)) {
    }
    int64_t now_ms = clock_monotonic_ms();
    if (cards->asked_ms && now_ms - cards->asked_ms > HUNG_PERIODS * period_ms) {
        error_set(problem, ERROR_UNAVAILABLE,
                  "the GPU driver has stopped answering; see the node's kernel log");
    } else if (cards->failure) {
        g_propagate_error(problem, g_error_copy(cards->failure));
    }
    return now_ms - cards->answered_ms <= FRESH_PERIODS * period_ms ? json_deep_copy(cards->answer)
                                                                    : NULL;
}
