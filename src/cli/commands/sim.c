#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands/all.h"
#include "cli/table.h"
#include "sim/pack.h"
#include "sim/replay.h"
#include "sim/week.h"

#include <inttypes.h>

enum {
    LOAD_MAX_PERCENT = 1000,
    NODES_MAX = 100000,
    HALF_A_DAY_S = 12 * 3600,
};

static void cell_seconds(GString *cell, const json_t *row, const char *key)
{
    cell_append_duration(cell, (int64_t)(json_number_value(json_object_get(row, key)) + 0.5));
}

static void cell_percent(GString *cell, const json_t *row, const char *key)
{
    g_string_append_printf(cell, "%.2f%%", json_number_value(json_object_get(row, key)));
}

static void cell_unless_zero(GString *cell, const json_t *row, const char *key)
{
    if (json_get_integer(row, key) != 0) {
        cell_value(cell, row, key);
    }
}

static bool need_flag(const Cli *cli, const char *flag, GError **error)
{
    return arguments_have(cli->arguments, flag) || fail_usage(error, "--%s is needed", flag);
}

/* These two leave *value as it is if the flag was not given. */
static bool read_number(const Cli *cli, const char *flag, int64_t least, int64_t most,
                        int64_t *value, GError **error)
{
    *value = arguments_number(cli->arguments, flag, *value);
    return (*value >= least && *value <= most) ||
           fail_usage(error, "--%s must be from %" PRId64 " to %" PRId64, flag, least, most);
}

static bool read_duration(const Cli *cli, const char *flag, int64_t *seconds, GError **error)
{
    const char *text = arguments_value(cli->arguments, flag);
    return (!text || duration_parse(text, seconds, error)) &&
           (*seconds <= HALF_A_DAY_S || fail_usage(error, "--%s must be at most 12h", flag));
}

/* Takes over the report, which is NULL after a failure. */
static bool show(const Cli *cli, json_t *report, void (*print)(const json_t *))
{
    if (!report) {
        return false;
    }
    (arguments_have(cli->arguments, "json") ? print_json : print)(report);
    json_decref(report);
    return true;
}

static void print_packing(const json_t *report)
{
    table_print_record(COLUMNS({"GPUs allocated", "allocated_percent", cell_percent},
                               {"GPUs requested", "requested_percent", cell_percent},
                               {"pods offered", "pods_offered"}, {"pods placed", "pods_placed"},
                               {"nodes", "nodes"}, {"GPUs", "gpus"}, {"placement", "placement"},
                               {"seed", "seed"}),
                       report);
}

static bool pack(Cli *cli, GError **error)
{
    int64_t load = 130, seed = 1;
    if (!need_flag(cli, "nodes", error) || !need_flag(cli, "pods", error) ||
        !read_number(cli, "load", 1, LOAD_MAX_PERCENT, &load, error) ||
        !read_number(cli, "seed", 0, UINT32_MAX, &seed, error)) {
        return false;
    }
    PackOptions options = {arguments_value(cli->arguments, "nodes"),
                           arguments_value(cli->arguments, "pods"), load, (uint32_t)seed,
                           arguments_have(cli->arguments, "fullest-first")};
    return show(cli, sim_pack(&options, error), print_packing);
}

static void print_replay(const json_t *report)
{
    table_print_record(COLUMNS({"order", "order"}, {"nodes", "nodes"}, {"jobs", "jobs"},
                               {"skipped, of other tenants", "skipped_jobs", cell_unless_zero},
                               {"refused as too large", "refused_jobs", cell_unless_zero},
                               {"mean wait", "mean_wait_s", cell_seconds},
                               {"95th percentile", "p95_wait_s", cell_seconds},
                               {"longest wait", "max_wait_s", cell_seconds},
                               {"longest, 8 GPUs or more", "max_wait_large_s", cell_seconds}),
                       report);
    putchar('\n');
    table_print(COLUMNS({"tenant", "tenant"}, {"jobs", "jobs"},
                        {"mean wait", "mean_wait_s", cell_seconds},
                        {"95th percentile", "p95_wait_s", cell_seconds},
                        {"longest", "max_wait_s", cell_seconds}),
                json_object_get(report, "tenants"), true);
}

static bool replay(Cli *cli, GError **error)
{
    int64_t nodes = 0;
    if (!need_flag(cli, "jobs", error) || !need_flag(cli, "tenants", error) ||
        !need_flag(cli, "nodes", error) ||
        !read_number(cli, "nodes", 1, NODES_MAX, &nodes, error)) {
        return false;
    }
    ReplayOptions options = {arguments_value(cli->arguments, "jobs"),
                             arguments_value(cli->arguments, "tenants"), (int)nodes,
                             arguments_value(cli->arguments, "order") ?: "fair-share"};
    return show(cli, sim_replay(&options, error), print_replay);
}

static void print_week(const json_t *report)
{
    table_print_record(COLUMNS({"environments opened", "environments_opened"},
                               {"their longest wait", "max_environment_wait_s", cell_seconds},
                               {"hours a card is in use, least", "min_card_hours_per_day"},
                               {"hours a card is in use, mean", "mean_card_hours_per_day"},
                               {"jobs' worth of training", "training_jobs_worth"},
                               {"jobs finished", "training_jobs_finished"},
                               {"preemptions", "preemptions"}),
                       report);
    puts("\nAssuming that a preempted job loses the work since its last checkpoint, and:");
    table_print_record(COLUMNS({"it leaves after", "grace_s", cell_seconds},
                               {"checkpoints are made every", "checkpoint_s", cell_seconds},
                               {"a start or a resume takes", "startup_s", cell_seconds},
                               {"environments open from 08:00 over", "arrivals_s", cell_seconds}),
                       json_object_get(report, "assumptions"));
}

static bool week(Cli *cli, GError **error)
{
    WeekOptions options = {.grace_s = 30, .checkpoint_s = 1800, .startup_s = 120};
    return read_duration(cli, "grace", &options.grace_s, error) &&
           read_duration(cli, "checkpoint", &options.checkpoint_s, error) &&
           read_duration(cli, "startup", &options.startup_s, error) &&
           read_duration(cli, "arrivals", &options.arrivals_s, error) &&
           show(cli, sim_week(&options), print_week);
}

static const Command pack_verb = {
    .name = "pack",
    .summary = "Measure how full a cluster gets as pods are offered to it",
    .description = "The pods are shuffled, and then drawn again at random, until they ask for the "
                   "load. None ends, and one that does not fit is dropped. Both files are CSV, "
                   "plain or gzipped.",
    .flags = FLAGS({"nodes", "FILE", "With the columns sn, cpu_milli, memory_mib, gpu and model"},
                   {"pods", "FILE", "With cpu_milli, memory_mib, num_gpu, gpu_milli and gpu_spec"},
                   {"load", "N", "The percentage of the GPUs to ask for (default 130)"},
                   {"seed", "N", "Chooses the order of the pods (default 1)"},
                   {"fullest-first", NULL, "Place by best fit, for comparison"}, JSON_FLAG),
    .examples = EXAMPLES({"Ask for 130% of the GPUs",
                          "berth sim pack --nodes nodes.csv --pods pods.csv --load 130"}),
    .run = pack,
};

static const Command replay_verb = {
    .name = "replay",
    .summary = "Measure how long the jobs of a trace wait",
    .description = "Each tenant is a group. The scheduler is told no durations, and preempts "
                   "nothing. With --order fifo, the first job that does not fit stops the rest.",
    .flags = FLAGS({"jobs", "FILE", "With the columns timestamp, duration, num_gpus and cluster"},
                   {"tenants", "FILE", "With the column vc; other tenants' jobs are skipped"},
                   {"nodes", "N", "The size of the cluster, in nodes of 8 GPUs"},
                   {"order", "fair-share|round-robin|fifo", "The order (default fair-share)"},
                   JSON_FLAG),
    .examples = EXAMPLES({"Replay on 768 GPUs",
                          "berth sim replay --jobs jobs.csv.gz --tenants tenants.csv --nodes 96"}),
    .run = replay,
};

static const Command week_verb = {
    .name = "week",
    .summary = "Simulate a week of environments by day and preemptible training",
    .description = "The site has 4 nodes of 8 GPUs. 50 environments of an eighth of a GPU, "
                   "guaranteed to their group, are open 08:00-20:00 on weekdays. An endless "
                   "backlog of preemptible 12-hour jobs of one GPU takes the rest.",
    .flags = FLAGS({"grace", "DURATION", "How long a preempted job takes to leave (default 30s)"},
                   {"checkpoint", "DURATION", "How often jobs checkpoint (default 30m; 0: never)"},
                   {"startup", "DURATION", "How long a start or a resume takes (default 2m)"},
                   {"arrivals", "DURATION", "Open the environments over this long (default 0)"},
                   JSON_FLAG),
    .examples = EXAMPLES({"What if jobs never checkpoint?", "berth sim week --checkpoint 0"}),
    .run = week,
};

const Command sim_command = {
    .name = "sim",
    .summary = "Try the scheduler on traces, or on the site's own past",
    .synonyms = "simulate",
    .verbs = VERBS(&pack_verb, &replay_verb, &week_verb),
};
