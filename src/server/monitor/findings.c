#include "server/monitor/findings.h"

#include "base/units.h"
#include "wire/reading.h"

/* Percentages. */
#define STARVED_BELOW 50
#define IDLE_BELOW 10
#define IO_BOUND_FROM 20
#define STRAGGLER_GAP 30

/* Shares of what was asked for. */
#define SATURATED_FROM 0.85
#define TIGHT_FROM 0.9
#define WASTED_BELOW 0.25

/* Less than this is not worth anybody's attention. */
#define WASTED_CPUS_MIN 3
#define WASTED_BYTES_MIN (4.0 * GIB)

/* Means over the workers whose cards have readings, and counts of those cards. */
typedef struct {
    int workers, cards, unused_cards;
    double utilisation, io_wait, cpus_used, cpus;
} GpuCrew;

/* Takes over `message` and `values`. */
static void add(json_t *findings, const char *kind, json_t *message, json_t *values)
{
    json_array_append_new(
        findings, json_pack("{ss so so}", "kind", kind, "message", message, "values", values));
}

static GpuCrew gpu_crew(const Evidence *evidence)
{
    GpuCrew crew = {0};
    for (int rank = 0; rank < evidence->count; rank++) {
        const Conduct *one = &evidence->workers[rank];
        if (!isnan(one->gpu_utilisation)) {
            crew.workers++;
            crew.cards += one->cards;
            crew.unused_cards += one->unused_cards;
            crew.utilisation += (one->gpu_utilisation - crew.utilisation) / crew.workers;
            crew.io_wait += (one->io_wait - crew.io_wait) / crew.workers;
            crew.cpus_used += (one->cpus - crew.cpus_used) / crew.workers;
            crew.cpus += ((double)one->asked.cpu_milli / 1000 - crew.cpus) / crew.workers;
        }
    }
    return crew;
}

static bool find_unused_cards(const GpuCrew *crew, json_t *findings)
{
    if (crew->unused_cards == 0 || crew->unused_cards == crew->cards) {
        return false;
    }
    add(findings, "gpus_unused",
        json_sprintf("%d of its %d GPUs did no work: ask for fewer, or start a process for each",
                     crew->unused_cards, crew->cards),
        json_pack("{si si}", "unused", crew->unused_cards, "gpus", crew->cards));
    return true;
}

static bool find_straggler(const Evidence *evidence, const GpuCrew *crew, json_t *findings)
{
    int rank = 0;
    double least = INFINITY;
    for (int i = 0; i < evidence->count; i++) {
        if (evidence->workers[i].gpu_utilisation < least) {
            least = evidence->workers[i].gpu_utilisation;
            rank = i;
        }
    }
    double others = (crew->utilisation * crew->workers - least) / MAX(crew->workers - 1, 1);
    if (crew->workers < 2 || others < STARVED_BELOW || others - least < STRAGGLER_GAP) {
        return false;
    }
    add(findings, "straggler",
        json_sprintf("worker %d's GPUs are %.0f%% busy and the others' %.0f%%: the rest may be "
                     "waiting for it",
                     rank, least, others),
        json_pack("{si so so}", "worker", rank, "gpu_utilisation", json_amount(least), "others",
                  json_amount(others)));
    return true;
}

/* A card that never did anything is not waiting for data, however busy the CPUs are. */
static bool find_starvation(const GpuCrew *crew, json_t *findings)
{
    double busy = crew->utilisation;
    bool starved = busy < STARVED_BELOW && crew->unused_cards < crew->cards;
    if (starved && crew->cpus_used >= SATURATED_FROM * crew->cpus) {
        add(findings, "data_loading",
            json_sprintf("GPU %.0f%% busy while the CPUs are saturated (%.1f of %g): data loading "
                         "is the likely limit",
                         busy, crew->cpus_used, crew->cpus),
            json_pack("{so so so}", "gpu_utilisation", json_amount(busy), "cpus_used",
                      json_amount(crew->cpus_used), "cpus", json_amount(crew->cpus)));
    } else if (starved && crew->io_wait >= IO_BOUND_FROM) {
        add(findings, "io_bound",
            json_sprintf("GPU %.0f%% busy while it waits for the disk %.0f%% of the time: storage "
                         "is the likely limit",
                         busy, crew->io_wait),
            json_pack("{so so}", "gpu_utilisation", json_amount(busy), "io_wait",
                      json_amount(crew->io_wait)));
    } else if (busy < IDLE_BELOW) {
        add(findings, "gpu_idle",
            json_sprintf("GPU only %.0f%% busy: check that the program uses it", busy),
            json_pack("{so}", "gpu_utilisation", json_amount(busy)));
    } else {
        return false;
    }
    return true;
}

typedef struct {
    double held, peak;
} Use;

typedef Use UseOf(const Conduct *worker);

static Use memory_use(const Conduct *worker)
{
    return (Use){(double)worker->asked.memory_bytes, worker->peak_memory_bytes};
}

static Use cpu_use(const Conduct *worker)
{
    return (Use){(double)worker->asked.cpu_milli / 1000, worker->peak_cpus};
}

static Use card_memory_use(const Conduct *worker)
{
    return (Use){worker->cards ? worker->card_memory_bytes : 0, worker->peak_card_memory_bytes};
}

/* Of the worker that came nearest to what it holds; NAN if that cannot be told. */
static Use fullest(const Evidence *evidence, UseOf *use_of)
{
    Use most = {NAN, NAN};
    for (int rank = 0; rank < evidence->count; rank++) {
        Use use = use_of(&evidence->workers[rank]);
        if (use.held == 0) {
            continue;
        }
        if (isnan(use.held) || isnan(use.peak)) {
            return (Use){NAN, NAN};
        }
        most = most.peak / most.held >= use.peak / use.held ? most : use;
    }
    return most;
}

static bool is_wasted(Use use, double least)
{
    return use.peak < WASTED_BELOW * use.held && use.held - use.peak >= least;
}

static void add_of_memory(json_t *findings, const char *kind, const char *memory, Use use,
                          const char *advice)
{
    g_autofree char *held = size_format_rounded((int64_t)use.held);
    g_autofree char *peak = size_format_rounded((int64_t)use.peak);
    add(findings, kind,
        json_sprintf("it has %s of %s and peaked at %s: %s", held, memory, peak, advice),
        json_pack("{so so}", "memory_bytes", json_amount(use.held), "peak_bytes",
                  json_amount(use.peak)));
}

static void find_ill_fit(const Evidence *evidence, json_t *findings)
{
    Use memory = fullest(evidence, memory_use), cpus = fullest(evidence, cpu_use);
    if (evidence->memory_is_limit && memory.peak >= TIGHT_FROM * memory.held) {
        add_of_memory(findings, "memory_tight", "memory", memory,
                      "ask for more with --memory, since it is killed at the limit");
    } else if (is_wasted(memory, WASTED_BYTES_MIN)) {
        add_of_memory(findings, "memory_unused", "memory", memory,
                      "with a smaller --memory it may start sooner");
    }
    if (is_wasted(cpus, WASTED_CPUS_MIN)) {
        add(findings, "cpus_unused",
            json_sprintf("it has %g CPUs and peaked at %.1f: with fewer --cpus it may start sooner",
                         cpus.held, cpus.peak),
            json_pack("{so so}", "cpus", json_amount(cpus.held), "peak_cpus",
                      json_amount(cpus.peak)));
    }
}

json_t *findings_draw(const Evidence *evidence)
{
    json_t *findings = json_array();
    for (int rank = 0; rank < evidence->count; rank++) {
        if (evidence->workers[rank].observed_ms < evidence->enough_ms) {
            return findings;
        }
    }
    GpuCrew crew = gpu_crew(evidence);
    Use card = fullest(evidence, card_memory_use);
    /* Each of these would make the next one's figures misleading. */
    if (crew.workers > 0 && !find_unused_cards(&crew, findings) &&
        !find_straggler(evidence, &crew, findings) && !find_starvation(&crew, findings) &&
        is_wasted(card, WASTED_BYTES_MIN)) {
        add_of_memory(findings, "gpu_memory_unused", "memory on each GPU", card,
                      "a larger batch, or a fraction of a card, may suit it");
    }
    find_ill_fit(evidence, findings);
    return findings;
}
