#include "cli/commands/image/verbs.h"
#include "cli/resource.h"

static const Resource quotas = {
    "quota",
    "/image-quotas",
    COLUMNS({"user", "user"}, {"group", "group"}, {"used", "used_bytes", cell_size},
            {"quota", "quota_bytes", cell_size}),
};

static bool set(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    if (arguments_have(arguments, "user") == arguments_have(arguments, "group")) {
        return fail_usage(error, "give either --user or --group");
    }
    if (arguments_have(arguments, "size") == arguments_have(arguments, "default")) {
        return fail_usage(error, "give either --size or --default");
    }
    g_autoptr(json_t) body = arguments_to_json(arguments);
    if (!api_change(cli, "PATCH", quotas.path, body, error)) {
        return false;
    }
    say("Changed the image quota of %s.",
        arguments_value(arguments, "user") ?: arguments_value(arguments, "group"));
    return true;
}

static const Command ls_verb = {
    LS_VERB(quotas),
    .summary = "Show what your images and your groups' take",
    .examples = EXAMPLES({"Is there room for another?", "berth image quota ls"}),
};

static const Command set_verb = {
    .name = "set",
    .summary = "Set the quota of a user or a group, as an administrator",
    .flags = FLAGS({"user", "USER", "Whose", .key = "user"},
                   {"group", "GROUP", "Or which group's", .key = "group"},
                   {"size", "SIZE", "Such as 500G", .key = "size"},
                   {"default", NULL, "Go back to the site's image_quota"}),
    .examples = EXAMPLES({"Give a team more", "berth image quota set --group vision --size 1T"}),
    .run = set,
};

const Command image_quota_verb = {
    .name = "quota",
    .summary = "Show and set how much room images may take",
    .verbs = VERBS(&ls_verb, &set_verb),
};
