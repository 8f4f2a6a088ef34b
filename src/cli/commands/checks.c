#include "cli/commands/checks.h"

#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/resource.h"

static void append_prospect(GString *text, const json_t *quarantine)
{
    if (json_get_text(quarantine, "next_check_at")) {
        g_string_append(text, "It returns once it passes its checks. The next is due at ");
        cell_time(text, quarantine, "next_check_at");
        g_string_append_c(text, '.');
    } else if (json_get_text(quarantine, "by")) {
        cell_value(g_string_append(text, "It stays out by the word of "), quarantine, "by");
        g_string_append(text, ", until \"berth node release\".");
    } else {
        cell_value(g_string_append(text, "It stays out after "), quarantine, "strikes");
        g_string_append(text, json_get_integer(quarantine, "strikes") > 1 ? " faults" : " fault");
        g_string_append(text, ", until \"berth node release\".");
    }
}

void node_print_quarantines(const json_t *node)
{
    const json_t *quarantines = json_object_get(node, "quarantines");
    for (size_t i = 0; i < json_array_size(quarantines); i++) {
        const json_t *quarantine = json_array_get(quarantines, i);
        const char *card = json_get_text(quarantine, "card");
        g_autoptr(GString) text = g_string_new(card ? "\nCard " : "\nThe node");
        text_append_clean(text, card ?: "");
        cell_time(g_string_append(text, " is in quarantine since "), quarantine, "since");
        cell_value(g_string_append(text, ": "), quarantine, "reason");
        if (card && json_get_text(node, "cluster")) {
            g_string_append(text, "\nIt takes the node out, since the kubelet chooses the cards.");
        }
        if (json_get_text(quarantine, "finding")) {
            cell_value(g_string_append(text, "\nIts last check failed: "), quarantine, "finding");
        }
        append_prospect(g_string_append_c(text, '\n'), quarantine);
        puts(text->str);
    }
}

/* The verb's name is its route's. */
static bool give_word_on(Cli *cli, const char *name, void *body, GError **error)
{
    g_autofree char *path = api_path("/nodes/%s/%s", name, cli->arguments->command->name);
    g_autoptr(json_t) node = api_call(cli, "POST", path, body, error);
    size_t count = json_array_size(json_object_get(node, "quarantines"));
    if (json_get_bool(node, "quarantined")) {
        say("Node %s is in quarantine%s.", name,
            arguments_have(cli->arguments, "card") && json_get_text(node, "cluster")
                ? ", all of it, since the kubelet chooses the cards"
                : "");
    } else if (count > 0) {
        say("Node %s has %zu card%s in quarantine.", name, count, count > 1 ? "s" : "");
    } else if (node) {
        say("Node %s has nothing in quarantine.", name);
    }
    return node != NULL;
}

static bool give_word(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return for_each_operand(cli, give_word_on, body, error);
}

static bool run_checks(Cli *cli, const char *path, GError **error)
{
    const HttpCall call = {"POST", path, .patience_s = API_SLOW_S};
    g_autoptr(json_t) report = api_ask(cli, &call, error);
    if (!report) {
        return false;
    }
    const json_t *results = json_object_get(report, "results");
    cli->exit_code = !json_get_bool(report, "passed");
    if (arguments_have(cli->arguments, "json")) {
        print_json(report);
        return true;
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        g_autoptr(GString) line = g_string_new("");
        cell_value(line, result, "text");
        printf("%s%s\n", line->str, json_get_bool(result, "quarantined") ? " (in quarantine)" : "");
    }
    fflush(stdout);
    say("%s", json_array_size(results) == 0 ? "There is nothing to check."
              : cli->exit_code              ? "The checks have failed."
                                            : "No fault was found.");
    return true;
}

static bool check_node(Cli *cli, GError **error)
{
    g_autofree char *path = api_path("/nodes/%s/checks", arguments_operand(cli->arguments, 0));
    return run_checks(cli, path, error);
}

static bool check_job(Cli *cli, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, arguments_operand(cli->arguments, 0), &id, error)) {
        return false;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64 "/checks", id);
    return run_checks(cli, path, error);
}

const Command check_command = {
    .name = "check",
    .summary = "Check a running job's cards and network",
    .operands = "JOB",
    .description =
        "The job runs on, so it is slowed for some seconds, and each card needs room for "
        "one more small process. Its own load can make a check slow or unsure; only "
        "wrong data puts hardware in quarantine. Exits with 1 if a check fails.",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Is it the hardware?", "berth check 212"}),
    .run = check_job,
};

const Command node_check_verb = {
    .name = "check",
    .summary = "Check a machine and its free cards",
    .operands = "NODE",
    .description = "For administrators. What fails goes into quarantine. What passes leaves it, "
                   "unless it waits for an administrator's word. Exits with 1 if a check fails.",
    .synonyms = "test burn",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Has the repair worked?", "berth node check gpu1"}),
    .run = check_node,
};

const Command node_quarantine_verb = {
    .name = "quarantine",
    .summary = "Keep new jobs off a faulty machine or card",
    .operands = "NODE...",
    .description = "For administrators. It stays out until it is released, whatever its checks "
                   "say. The jobs that run there go on. On Kubernetes a card takes its node out.",
    .flags =
        FLAGS({"card", "CARD", "Only this card, by its id or its index", .key = "card"},
              {"reason", "TEXT", "What is wrong with it; every user sees this", .key = "reason"}),
    .examples = EXAMPLES({"A card to be sent back",
                          "berth node quarantine gpu1 --card 3 --reason 'its fan rattles'"}),
    .run = give_word,
};

const Command node_release_verb = {
    .name = "release",
    .summary = "End a quarantine, without checks",
    .operands = "NODE...",
    .description = "For administrators. Its earlier faults are forgotten.",
    .synonyms = "unquarantine",
    .flags =
        FLAGS({"card", "CARD", "Only this card; else the node and all its cards", .key = "card"}),
    .examples = EXAMPLES({"After a repair", "berth node release gpu1"}),
    .run = give_word,
};
