/* The verbs that keep an environment as it now is, and go back to that. */
#include "cli/commands/env/verbs.h"
#include "cli/environment.h"

#include <string.h>

static json_t *act_with_operand(Cli *cli, const char *action, const char *key, GError **error)
{
    const char *value = arguments_operand(cli->arguments, 1);
    g_autoptr(json_t) body = json_pack("{so}", key, json_text(value));
    return environment_act(cli, arguments_operand(cli->arguments, 0), action, body, error);
}

static bool snapshot(Cli *cli, GError **error)
{
    g_autoptr(json_t) environment = act_with_operand(cli, "snapshots", "name", error);
    const json_t *all = json_object_get(environment, "snapshots");
    if (!environment) {
        return false;
    }
    printf("%s@%s\n", arguments_operand(cli->arguments, 0),
           json_get_text(json_array_get(all, json_array_size(all) - 1), "name"));
    return true;
}

static bool restore(Cli *cli, GError **error)
{
    g_autoptr(json_t) environment = act_with_operand(cli, "restore", "snapshot", error);
    if (!environment) {
        return false;
    }
    say("Environment %s is back at %s.", json_get_text(environment, "name"),
        arguments_operand(cli->arguments, 1));
    return json_has_value(environment, "finished_at") ||
           env_conclude_start(cli, environment, error);
}

static bool save(Cli *cli, GError **error)
{
    g_autoptr(json_t) image = act_with_operand(cli, "save", "image", error);
    if (image) {
        puts(json_get_text(image, "name"));
    }
    return image;
}

bool env_remove_snapshot(Cli *cli, const char *name, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "@", 2);
    g_autoptr(json_t) environment = environment_get(cli, parts[0], error);
    const json_t *all = json_object_get(environment, "snapshots");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i);
        if (g_strcmp0(json_get_text(one, "name"), parts[1]) == 0) {
            g_autofree char *path = api_path("/environments/%s/snapshots/%" PRId64, parts[0],
                                             json_get_integer(one, "id"));
            bool removed = api_change(cli, "DELETE", path, NULL, error);
            if (removed) {
                say("Removed snapshot %s.", name);
            }
            return removed;
        }
    }
    return environment &&
           fail(error, ERROR_NOT_FOUND, "there is no snapshot %s; see \"berth env show %s\"", name,
                parts[0]);
}

const Command env_snapshot_verb = {
    .name = "snapshot",
    .summary = "Keep what is now installed in an environment, to go back to",
    .operands = "ENV [SNAPSHOT]",
    .description =
        "Prints ENV@SNAPSHOT, which --from and --from-env take. The environment runs on. "
        "Your home folder is no part of it.",
    .synonyms = "checkpoint",
    .examples = EXAMPLES({"Before a risky upgrade", "berth env snapshot dev before-upgrade"}),
    .run = snapshot,
};

const Command env_restore_verb = {
    .name = "restore",
    .summary = "Put an environment back to a snapshot",
    .operands = "ENV SNAPSHOT",
    .description =
        "It gets the snapshot's image and packages, and restarts if it runs. What it had "
        "until now becomes the snapshot \"before-restore\".",
    .synonyms = "rollback revert",
    .flags = FLAGS(ENV_DETACH_FLAG),
    .examples = EXAMPLES({"Undo the upgrade", "berth env restore dev before-upgrade"}),
    .run = restore,
};

const Command env_save_verb = {
    .name = "save",
    .summary = "Make an image of an environment, with all that is installed in it",
    .operands = "ENV NAME",
    .description =
        "Prints the image's name. ENV may be ENV@SNAPSHOT. The environment runs on. Your "
        "home folder, and its variables and secrets, are no part of the image.",
    .synonyms = "commit",
    .examples =
        EXAMPLES({"Give your group the same packages", "berth env save dev vision/base:v1"}),
    .run = save,
};
