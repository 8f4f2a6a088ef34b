#include "cli/commands/alert/verbs.h"
#include "cli/resource.h"

static const Resource silences = {
    "silence",
    "/silences",
    COLUMNS({"id", "id"}, {"rule", "rule", cell_text_or_any},
            {"subject", "subject", cell_text_or_any}, {"until", "until", cell_time}, {"by", "user"},
            {"comment", "comment"}),
};

static bool create(Cli *cli, GError **error)
{
    if (!arguments_have(cli->arguments, "for")) {
        return fail_usage(error, "say for how long, such as with --for 2h");
    }
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    g_autoptr(json_t) silence = api_call(cli, "POST", silences.path, body, error);
    if (silence) {
        say("Created silence %" PRId64 ".", json_get_integer(silence, "id"));
    }
    return silence;
}

static const Command create_verb = {
    .name = "create",
    .summary = "Tell nobody of some alerts for a while",
    .description = "They are still listed. One that outlasts the silence is told then. Members "
                   "can silence their own jobs.",
    .synonyms = "add new",
    .flags = FLAGS({"for", "DURATION", "How long it lasts", .key = "for"},
                   {"rule", "NAME", "Only this rule's", .key = "rule"},
                   {"subject", "SUBJECT", "Only those of this, or a part of it", .key = "subject"},
                   {"comment", "TEXT", "Why", .key = "comment"}),
    .examples =
        EXAMPLES({"During a repair", "berth alert silence create --subject node/gpu1 --for 4h"}),
    .run = create,
};

static const Command ls_verb = {
    LS_VERB(silences),
    .summary = "List the silences that are in force",
    .examples = EXAMPLES({"What is silenced?", "berth alert silence ls"}),
};

static const Command rm_verb = {
    RM_VERB(silences),
    .summary = "End silences early",
    .operands = "ID...",
    .examples = EXAMPLES({"The repair is done", "berth alert silence rm 3"}),
};

const Command alert_silence_verb = {
    .name = "silence",
    .summary = "Keep alerts quiet for a while",
    .synonyms = "mute snooze",
    .verbs = VERBS(&create_verb, &ls_verb, &rm_verb),
};
