/* The verbs that give access to a dataset, and ask for it. */
#include "cli/commands/dataset/verbs.h"

static bool send_flags(Cli *cli, const char *method, const char *suffix, GError **error)
{
    g_autofree char *path = dataset_path(cli, suffix);
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return api_change(cli, method, path, body, error);
}

static bool share(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    int count = arguments_have(arguments, "user") + arguments_have(arguments, "group") +
                arguments_have(arguments, "public");
    return count == 1 ? send_flags(cli, "PUT", "/shares", error)
                      : fail_usage(error, "give one of --user, --group and --public");
}

static bool request(Cli *cli, GError **error)
{
    return send_flags(cli, "PUT", "/request", error);
}

static bool decline(Cli *cli, GError **error)
{
    return arguments_have(cli->arguments, "user") ? send_flags(cli, "POST", "/decline", error)
                                                  : fail_usage(error, "give --user");
}

const Command dataset_share_verb = {
    .name = "share",
    .summary = "Let others use or download a dataset, or approve a request",
    .operands = "DATASET",
    .description = "The right to use it is for jobs only. A job can still copy what it reads.",
    .synonyms = "approve grant unshare",
    .flags = FLAGS(SHARE_PARTY_FLAGS,
                   {"access", "use|download|none",
                    "By default what the user asked for, or else use", .key = "access"}),
    .examples =
        EXAMPLES({"For a team's jobs", "berth dataset share imagenet --group vision"},
                 {"Take it back", "berth dataset share imagenet --group vision --access none"}),
    .run = share,
};

const Command dataset_request_verb = {
    .name = "request",
    .summary = "Ask a dataset's owner for access",
    .operands = "DATASET",
    .synonyms = "ask apply",
    .flags = FLAGS({"access", "use|download|none", "By default use; none withdraws the request",
                    .key = "access"},
                   {"message", "TEXT", "Why you want it", 'm', .key = "message"}),
    .examples =
        EXAMPLES({"Ask to train on it", "berth dataset request imagenet -m 'for the baseline'"}),
    .run = request,
};

const Command dataset_decline_verb = {
    .name = "decline",
    .summary = "Turn down a request for access",
    .operands = "DATASET",
    .synonyms = "deny reject refuse",
    .flags = FLAGS({"user", "USER", "Whose request", .key = "user"}),
    .examples = EXAMPLES({"Say no", "berth dataset decline imagenet --user bob"}),
    .run = decline,
};
