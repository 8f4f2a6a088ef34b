#include "base/clock.h"
#include "base/units.h"
#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/table.h"
#include "sim/goodput.h"
#include "sim/history.h"
#include "sim/pack.h"
#include "sim/proposal.h"
#include "sim/replay.h"
#include "sim/week.h"

#include <inttypes.h>
#include <string.h>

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
    json_t *report = sim_replay(&options, error);
    int64_t skipped = json_get_integer(report, "skipped_jobs");
    if (skipped > 0) {
        say("Jobs skipped because their cluster is not in %s: %" PRId64, options.tenants_path,
            skipped);
    }
    return show(cli, report, print_replay);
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

static bool read_seconds(const Cli *cli, const char *flag, int64_t *time_ms, GError **error)
{
    const char *text = arguments_value(cli->arguments, flag);
    bool is_plain = text && !text[strspn(text, G_CSET_DIGITS ".")];
    return !text ||
           (is_plain && milli_parse(text, time_ms, NULL) &&
            *time_ms <= HALF_A_DAY_S * INT64_C(1000)) ||
           fail_usage(error, "--%s must be a number of seconds up to %d, such as 2.5", flag,
                      HALF_A_DAY_S);
}

static void print_goodput(const json_t *report)
{
    table_print_record(COLUMNS({"days", "days"}, {"faults", "faults"}, {"restarts", "restarts"},
                               {"goodput", "goodput_percent", cell_percent},
                               {"repeating work", "repeated_percent", cell_percent},
                               {"starting up", "starting_up_percent", cell_percent},
                               {"saving checkpoints", "stalled_percent", cell_percent},
                               {"being restarted", "restarting_percent", cell_percent},
                               {"waiting for nodes", "waiting_percent", cell_percent}),
                       report);
    puts("\nAssuming that every fault is a crash without warning, and:");
    table_print_record(
        COLUMNS({"the job's nodes", "workers"}, {"spare nodes", "spares"},
                {"seconds to notice a crash", "detect_s"}, {"seconds to restart", "restart_s"},
                {"the job starts up in", "startup_s", cell_seconds},
                {"checkpoints are made every", "checkpoint_s", cell_seconds},
                {"seconds that one stalls it", "stall_s"}, {"seconds to copy one", "copy_s"}),
        json_object_get(report, "assumptions"));
}

static bool faults(Cli *cli, GError **error)
{
    int64_t seed = 1, checkpoint_s = 1800, startup_s = 300;
    /* The costs that docs/benchmarks.md gives for a restart and a save. */
    GoodputOptions options = {arguments_value(cli->arguments, "trace"),
                              .servers = 400,
                              .workers = 256,
                              .detect_ms = 7100,
                              .restart_ms = 1000,
                              .stall_ms = 1800,
                              .copy_ms = 10700};
    bool valid = need_flag(cli, "trace", error) &&
                 read_number(cli, "servers", 1, NODES_MAX, &options.servers, error) &&
                 read_number(cli, "workers", 1, options.servers, &options.workers, error);
    options.spares = options.servers - options.workers;
    valid = valid && read_number(cli, "spares", 0, options.spares, &options.spares, error) &&
            read_number(cli, "seed", 0, UINT32_MAX, &seed, error) &&
            read_seconds(cli, "detect", &options.detect_ms, error) &&
            read_seconds(cli, "restart", &options.restart_ms, error) &&
            read_seconds(cli, "stall", &options.stall_ms, error) &&
            read_seconds(cli, "copy", &options.copy_ms, error) &&
            read_duration(cli, "checkpoint", &checkpoint_s, error) &&
            read_duration(cli, "startup", &startup_s, error);
    options.seed = (uint32_t)seed;
    options.interval_ms = checkpoint_s * 1000;
    options.startup_ms = startup_s * 1000;
    return valid && show(cli, sim_goodput(&options, error), print_goodput);
}

/* One row for each way in which the past is played. */
static void add_outcomes(json_t *rows, const json_t *outcomes, const char *group)
{
    static const char *const ways[] = {"actual", "present", "changed"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        json_t *row = json_pack("{ss ss}", "group", group, "rules", ways[i]);
        json_object_update(row, json_object_get(outcomes, ways[i]));
        json_array_append_new(rows, row);
    }
}

static void print_history(const json_t *report)
{
    const json_t *groups = json_object_get(report, "groups");
    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        add_outcomes(rows, group, json_get_text(group, "group") ?: "(none)");
    }
    add_outcomes(rows, report, "(all)");
    table_print(COLUMNS({"group", "group"}, {"rules", "rules"}, {"jobs", "jobs"},
                        {"never run", "never_run"}, {"mean wait", "mean_wait_s", cell_seconds},
                        {"95th percentile", "p95_wait_s", cell_seconds},
                        {"longest", "max_wait_s", cell_seconds}),
                rows, true);
}

static bool propose(const Cli *cli, json_t *site, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *rules = arguments_value(arguments, "policy");
    int64_t more = 0;
    if (!read_number(cli, "add-nodes", 0, NODES_MAX, &more, error) ||
        (rules && !proposal_load_rules(site, rules, error))) {
        return false;
    }
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (g_str_equal(given->flag->name, "quota") &&
            !proposal_set_quota(site, given->value, error)) {
            return fail_within(error, "--quota %s: ", given->value);
        }
    }
    const char *like = arguments_value(arguments, "like");
    if (more == 0) {
        return !like || fail_usage(error, "--like needs --add-nodes");
    }
    return proposal_add_nodes(site, (int)more, like, error);
}

static void take_attempts(json_t *attempts, void *past)
{
    history_add(past, attempts);
}

static bool history(Cli *cli, GError **error)
{
    g_autoptr(json_t) present = api_get(cli, "/policy", error);
    g_autoptr(json_t) changed = json_deep_copy(present);
    g_autoptr(History) past = history_new(clock_now_ms());
    g_autofree char *path =
        api_path("/history?since=%s", arguments_value(cli->arguments, "since") ?: "30d");
    return present && propose(cli, changed, error) &&
           pages_read(cli, path, 0, take_attempts, past, error) &&
           show(cli, history_compare(past, present, changed, error), print_history);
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

static const Command faults_verb = {
    .name = "faults",
    .summary = "Measure a large job's goodput while its nodes fail as in a trace",
    .description =
        "One job of a worker on each node runs for as long as the trace. After a fault it "
        "is restarted, and repeats the work since its last checkpoint. The four costs in "
        "seconds are by default those that Berth's benchmarks measured.",
    .flags = FLAGS({"trace", "FILE", "JSON events with node_id, event_time (days) and event_type"},
                   {"servers", "N", "How many it covers, with those that never fail (default 400)"},
                   {"workers", "N", "The job's nodes (default 256)"},
                   {"spares", "N", "The pool's other nodes (default: all the rest)"},
                   {"seed", "N", "Chooses which servers those are (default 1)"},
                   {"detect", "SECONDS", "From a crash until it is noticed"},
                   {"restart", "SECONDS", "From then until the commands run again"},
                   {"startup", "DURATION", "From then until the job trains (default 5m)"},
                   {"checkpoint", "DURATION", "How often it saves (default 30m)"},
                   {"stall", "SECONDS", "How long a save stops it"},
                   {"copy", "SECONDS", "From then until the checkpoint is durable"}, JSON_FLAG),
    .examples = EXAMPLES(
        {"Are eight spares enough?", "berth sim faults --trace fault_trace.json --spares 8"}),
    .run = faults,
};

static const Command history_verb = {
    .name = "history",
    .summary = "Replay the site's own past under changed rules or with more nodes",
    .description = "Each job arrives when it did and runs for as long as it did. The waits of each "
                   "group are shown as they were, under the present rules, and under the changed "
                   "ones. Nothing on the server changes. For administrators.",
    .flags = FLAGS(
        {"since", "WHEN", "A time, or an age (default 30d)"},
        {"quota", "GROUP:KEY=VALUE", "Change a quota; GROUP/POOL for one pool's", .repeats = true},
        {"policy", "FILE", "Replace the pools, groups or quotas with those of a file"},
        {"add-nodes", "N", "Add this many copies of a node"},
        {"like", "NODE", "The node to copy (default: one with the most GPUs)"}, JSON_FLAG),
    .examples = EXAMPLES(
        {"Would two more nodes have helped?", "berth sim history --add-nodes 2"},
        {"Who gains from a limit?", "berth sim history --since 7d --quota vision:max_gpus=16"}),
    .run = history,
};

const Command sim_command = {
    .name = "sim",
    .summary = "Try the scheduler on traces, or on the site's own past",
    .synonyms = "simulate",
    .verbs = VERBS(&pack_verb, &replay_verb, &week_verb, &faults_verb, &history_verb),
};
