#include "server/monitor/findings.h"
#include "base/units.h"

#include <math.h>

#define ENOUGH_MS 120000
#define G ((double)GIB)

/* Each worker has 8 CPUs, 64G of memory and two cards of 80G, which 0 here leaves well used. */
typedef struct {
    double busy, cpus, io_wait, peak_memory, peak_card_memory;
    int unused_cards;
    int64_t observed_ms;
} Sketch;

static Conduct conduct_of(Sketch sketch)
{
    return (Conduct){
        .asked = {.gpu_milli = 2000, .cpu_milli = 8000, .memory_bytes = 64 * GIB},
        .observed_ms = sketch.observed_ms ?: ENOUGH_MS,
        .cpus = sketch.cpus ?: 4,
        .io_wait = sketch.io_wait,
        .gpu_utilisation = sketch.busy,
        .peak_cpus = sketch.cpus ?: 4,
        .peak_memory_bytes = sketch.peak_memory ?: 40 * G,
        .cards = isnan(sketch.busy) ? 0 : 2,
        .unused_cards = sketch.unused_cards,
        .card_memory_bytes = 80 * G,
        .peak_card_memory_bytes = sketch.peak_card_memory ?: 60 * G,
    };
}

static char *summarise(const json_t *findings)
{
    GString *text = g_string_new("");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        g_autofree char *values = json_encode(json_object_get(finding, "values"));
        g_string_append_printf(text, "%s%s", json_get_text(finding, "kind"), values);
    }
    g_string_replace(text, "\"", "", 0);
    return g_string_free(text, false);
}

static void test_each_conduct_has_its_findings(void)
{
    static const struct {
        int count;
        Sketch workers[3];
        const char *expected;
    } cases[] = {
        {0, {{0}}, ""},
        {1, {{95}}, ""},
        {1, {{95, .cpus = 8}}, ""},
        {1, {{12, .cpus = 7.9}}, "data_loading{gpu_utilisation:12,cpus_used:7.9,cpus:8}"},
        {1, {{12, .cpus = 7.9, .observed_ms = ENOUGH_MS - 1}}, ""},
        {1, {{30, .io_wait = 45}}, "io_bound{gpu_utilisation:30,io_wait:45}"},
        {1, {{30, .io_wait = NAN}}, ""},
        /* It trains on the CPUs by mistake. */
        {1,
         {{0, .cpus = 8, .unused_cards = 2, .peak_card_memory = 1}},
         "gpu_idle{gpu_utilisation:0}"},
        {1, {{45, .cpus = 8, .unused_cards = 1}}, "gpus_unused{unused:1,gpus:2}"},
        /* Its cards are shared or simulated. */
        {1, {{NAN, .cpus = 8}}, ""},
        {1,
         {{95, .peak_memory = 9 * G}},
         "memory_unused{memory_bytes:68719476736,peak_bytes:9663676416}"},
        {1,
         {{95, .peak_memory = 60 * G}},
         "memory_tight{memory_bytes:68719476736,peak_bytes:64424509440}"},
        {1, {{95, .cpus = 1.5}}, "cpus_unused{cpus:8,peak_cpus:1.5}"},
        {1,
         {{95, .peak_card_memory = 4 * G}},
         "gpu_memory_unused{memory_bytes:85899345920,peak_bytes:4294967296}"},
        {3, {{90}, {35}, {96}}, "straggler{worker:1,gpu_utilisation:35,others:93}"},
        {3, {{90}, {75}, {NAN}}, ""},
        /* All get the same, so the neediest decides. */
        {2, {{95, .peak_memory = G}, {95}}, ""},
        {2, {{95, .peak_memory = G}, {95, .peak_memory = NAN}}, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Conduct workers[3];
        for (int rank = 0; rank < cases[i].count; rank++) {
            workers[rank] = conduct_of(cases[i].workers[rank]);
        }
        g_autoptr(json_t) findings =
            findings_draw(&(Evidence){workers, cases[i].count, ENOUGH_MS, true});
        g_autofree char *summary = summarise(findings);
        g_assert_cmpstr(summary, ==, cases[i].expected);
    }
}

static void test_memory_is_not_tight_where_nothing_limits_it(void)
{
    Conduct worker = conduct_of((Sketch){95, .peak_memory = 70 * G});
    g_autoptr(json_t) findings = findings_draw(&(Evidence){&worker, 1, ENOUGH_MS, false});
    g_assert_cmpuint(json_array_size(findings), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/each-conduct-has-its-findings", test_each_conduct_has_its_findings);
    g_test_add_func("/memory-is-not-tight-where-nothing-limits-it",
                    test_memory_is_not_tight_where_nothing_limits_it);
    return g_test_run();
}
