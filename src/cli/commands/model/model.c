#include "cli/commands/all.h"
#include "cli/commands/model/verbs.h"
#include "cli/output.h"
#include "cli/tar_transfer.h"

#include <string.h>

static void cell_origin(GString *cell, const json_t *version, const char *key)
{
    const json_t *lineage = json_object_get(version, key);
    cell_value(cell, lineage, "source");
    if (json_has_value(lineage, "job")) {
        cell_value(g_string_append_c(cell, ' '), lineage, "job");
    } else if (json_has_value(lineage, "volume")) {
        cell_value(g_string_append_c(cell, ' '), lineage, "volume");
    }
}

static const Resource models = {
    "model",
    "/models",
    COLUMNS({"name", "name"}, {"owner", "owner"}, {"access", "access"}, {"version", "version"},
            {"framework", "framework"}, {"size", "bytes", cell_size},
            {"updated", "updated_at", cell_age}, {"aliases", "aliases", cell_pairs}),
    COLUMNS(ARTIFACT_COLUMNS),
};

static void print_version(const json_t *version)
{
    g_autoptr(json_t) flat = json_deep_copy(version);
    json_object_update_missing(flat, json_object_get(version, "lineage"));
    table_print_record(
        COLUMNS({"model", "name"}, {"version", "version"}, {"aliases", "aliases"},
                {"framework", "framework"}, {"metrics", "metrics", cell_pairs}, {"notes", "notes"},
                {"size", "bytes", cell_size}, {"digest", "digest"}, {"used by", "used_by"},
                {"registered", "created_at", cell_time}, {"by", "created_by"},
                {"from", "lineage", cell_origin}, {"checkpoint", "checkpoint"}, {"path", "path"},
                {"image", "image"}, {"image digest", "image_digest"}, {"environment", "from_env"},
                {"template", "template"}, {"sweep", "sweep"},
                {"parameters", "parameters", cell_pairs}, {"command", "command", cell_words},
                {"variables", "env", cell_pairs}, {"datasets", "datasets"}, {"volumes", "volumes"},
                {"base model", "model"}),
        flat);
    putchar('\n');
    table_print(COLUMNS({"file", "path"}, {"size", "bytes", cell_size}, {"sha256", "sha256"}),
                json_object_get(version, "contents"), true);
}

static void print_model(const json_t *model)
{
    table_print_record(models.details, model);
    putchar('\n');
    table_print(COLUMNS({"version", "version"}, {"aliases", "aliases"}, {"framework", "framework"},
                        {"size", "bytes", cell_size}, {"from", "lineage", cell_origin},
                        {"registered", "created_at", cell_time},
                        {"metrics", "metrics", cell_pairs}),
                json_object_get(model, "versions"), false);
}

static bool show(Cli *cli, GError **error)
{
    const char *operand = arguments_operand(cli->arguments, 0);
    g_autofree char *path = artifact_address(cli, operand);
    g_autoptr(json_t) shown = api_get(cli, path, error);
    if (shown) {
        (arguments_have(cli->arguments, "json") ? print_json
         : names_version(operand)               ? print_version
                                                : print_model)(shown);
    }
    return shown;
}

static bool get(Cli *cli, GError **error)
{
    const char *operand = arguments_operand(cli->arguments, 0);
    const char *target = arguments_operand(cli->arguments, 1);
    g_autofree char *path = api_path("/model-versions/%s/archive", operand);
    g_autofree char *name = g_strndup(operand, strcspn(operand, ":@"));
    g_autoptr(GDir) entries = g_dir_open(target ?: name, 0, NULL);
    if (entries && g_dir_read_name(entries)) {
        return fail(error, ERROR_CONFLICT,
                    "%s has files, which would be mixed with the model's; name another folder",
                    target ?: name);
    }
    return tar_download(cli, path, ".", target ?: name, error);
}

static bool set(Cli *cli, GError **error)
{
    const char *operand = arguments_operand(cli->arguments, 0);
    g_autoptr(json_t) of_version = arguments_to_json(cli->arguments);
    g_autoptr(json_t) of_model = json_object();
    if (json_object_size(of_version) == 0) {
        return fail_usage(error, "nothing to change; give at least one flag");
    }
    for (const char *const *key = (const char *[]){"description", "owner", NULL}; *key; key++) {
        json_object_set(of_model, *key, json_object_get(of_version, *key));
        json_object_del(of_version, *key);
    }
    g_autofree char *name = g_strndup(operand, strcspn(operand, ":@"));
    g_autofree char *model = api_path("/models/%s", name);
    g_autofree char *version = api_path("/model-versions/%s", operand);
    return (!json_object_size(of_version) ||
            api_change(cli, "PATCH", version, of_version, error)) &&
           (!json_object_size(of_model) || api_change(cli, "PATCH", model, of_model, error));
}

static const Command ls_verb = {
    LS_VERB(models),
    .summary = "List your models, and those that are shared with you",
    .examples = EXAMPLES({"What can --model name?", "berth model ls"}),
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show a model's versions, or one version's lineage and files",
    .operands = "MODEL",
    .synonyms = "describe inspect versions lineage",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Compare the versions", "berth model show digits"},
                         {"What made this one?", "berth model show digits:production"}),
    .run = show,
    .resource = &models,
};

static const Command get_verb = {
    .name = "get",
    .summary = "Download a version's files",
    .operands = "MODEL [FOLDER]",
    .description = "The folder, by default one of the model's name, must be new or empty.",
    .synonyms = "download fetch pull cp",
    .examples = EXAMPLES({"The latest, into ./digits", "berth model get digits"}),
    .run = get,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a version's aliases, metrics or notes, or the model's description",
    .operands = "MODEL",
    .description = "An alias leaves the version that had it. A version's files never change.",
    .synonyms = "alias tag promote edit",
    .flags = FLAGS(MODEL_DETAIL_FLAGS,
                   {"remove-alias", "ALIAS", "Take this alias away", 0, true, "remove_alias"},
                   ARTIFACT_SETTING_FLAGS),
    .examples = EXAMPLES({"Promote a version", "berth model set digits:3 --alias production"}),
    .run = set,
};

static const Command share_verb = {
    .name = "share",
    .summary = "Let others use a model, or add versions to it",
    .operands = "MODEL",
    .description = "A share is of all its versions. Ending one stops that user's services of the "
                   "model, and lets their jobs run to the end of the attempt.",
    .flags = FLAGS(ARTIFACT_SHARE_FLAGS),
    .examples = EXAMPLES({"With a group", "berth model share digits --group vision"}),
    .run = resource_share,
    .resource = &models,
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove versions, or whole models, that nothing uses",
    .operands = "MODEL...",
    .synonyms = "remove delete",
    .flags = FLAGS({"force", NULL, "Even if a service needs it to roll back", 'f'}),
    .examples = EXAMPLES({"One version", "berth model rm digits:1"},
                         {"All of them", "berth model rm digits"}),
    .run = artifact_remove,
    .resource = &models,
};

const Command model_command = {
    .name = "model",
    .summary = "Register, fetch and share versioned models",
    .description =
        "MODEL is NAME, NAME:VERSION or NAME:ALIAS. A job finds one at $BERTH_MODEL_DIR, "
        "with \"berth run --model MODEL\".",
    .verbs = VERBS(&model_create_verb, &ls_verb, &show_verb, &get_verb, &set_verb, &share_verb,
                   &rm_verb),
};
