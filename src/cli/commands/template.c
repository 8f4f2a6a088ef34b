#include "cli/artifacts.h"
#include "cli/commands/all.h"
#include "cli/comparison.h"
#include "cli/submit.h"
#include "spec/differences.h"

static void cell_names(GString *cell, const json_t *row, const char *key)
{
    json_t *parameters = json_object_get(row, key), *declaration = NULL;
    const char *name = NULL;
    json_object_foreach (parameters, name, declaration) {
        text_append_clean(g_string_append(cell, cell->len ? ", " : ""), name);
    }
}

static const Resource templates = {
    "template",
    "/templates",
    COLUMNS({"name", "name"}, {"owner", "owner"}, {"access", "access"}, {"version", "version"},
            {"updated", "updated_at", cell_age}, {"parameters", "parameters", cell_names}),
    COLUMNS(ARTIFACT_COLUMNS, {"version", "version"}, {"notes", "notes"}, {"from job", "job"}),
};

/* An object's members as rows, each with its key as its `name`. */
static void print_members(const Column *columns, json_t *object)
{
    g_autoptr(json_t) rows = json_array();
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (object, name, member) {
        json_t *row = json_pack("{ss sO}", "name", name, "value", member);
        json_object_update(row, member);
        json_array_append_new(rows, row);
    }
    table_print_section(columns, rows, true);
}

static void print_template(const json_t *template)
{
    table_print_record(templates.details, template);
    print_members(COLUMNS({"parameter", "name"}, {"type", "type"}, {"default", "default"},
                          {"min", "min"}, {"max", "max"}, {"choices", "choices"},
                          {"description", "description"}),
                  json_object_get(template, "parameters"));
    g_autoptr(json_t) settings = settings_flatten(json_object_get(template, "spec"));
    print_members(COLUMNS({"key", "name"}, {"value", "value"}), settings);
    if (json_array_size(json_object_get(template, "versions")) > 1) {
        putchar('\n');
        table_print(COLUMNS({"version", "version"}, {"saved", "created_at", cell_time},
                            {"by", "created_by"}, {"notes", "notes"}),
                    json_object_get(template, "versions"), false);
    }
}

static bool show(Cli *cli, GError **error)
{
    g_autofree char *path = artifact_address(cli, arguments_operand(cli->arguments, 0));
    g_autoptr(json_t) template = api_get(cli, path, error);
    if (template) {
        (arguments_have(cli->arguments, "json") ? print_json : print_template)(template);
    }
    return template;
}

static bool create(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    g_autofree char *path = api_path("/templates/%s/versions", name);
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    g_autoptr(json_t) version = draft ? submit_recipe(cli, draft, path, error) : NULL;
    if (!version) {
        return false;
    }
    g_autoptr(GString) names = g_string_new("");
    cell_names(names, version, "parameters");
    say("Saved, with %s%s.", names->len ? "the parameters " : "no parameters", names->str);
    printf("%s:%" PRId64 "\n", name, json_get_integer(version, "version"));
    return true;
}

static bool run(Cli *cli, GError **error)
{
    const char *first = cli->arguments->program ? cli->arguments->program[0] : NULL;
    if (first && g_regex_match_simple("^\\w+=", first, G_REGEX_RAW, 0)) {
        return fail_usage(error, "give a parameter's value as -p %.60s", first);
    }
    g_autoptr(Draft) draft = draft_read(cli->arguments, error);
    if (!draft) {
        return false;
    }
    json_object_set_new(draft->extras, "template", json_text(arguments_operand(cli->arguments, 0)));
    return arguments_have(cli->arguments, "dry-run") ? submit_dry_run(cli, draft, NULL, error)
                                                     : submit_draft(cli, draft, "/jobs", error);
}

/* The one before it that is still there, and then itself. */
static char *pair_with_earlier(Cli *cli, const char *operand, GError **error)
{
    g_autofree char *own_path = api_path("/template-versions/%s", operand);
    g_autoptr(json_t) own = api_get(cli, own_path, error);
    const char *name = json_get_text(own, "name");
    g_autofree char *path = name ? api_path("/templates/%s", name) : NULL;
    g_autoptr(json_t) template = path ? api_get(cli, path, error) : NULL;
    const json_t *versions = json_object_get(template, "versions");
    for (size_t i = 0; i < json_array_size(versions); i++) {
        int64_t number = json_get_integer(json_array_get(versions, i), "version");
        if (number < json_get_integer(own, "version")) {
            return g_strdup_printf("%s:%" PRId64 ",%s", name, number, operand);
        }
    }
    if (template) {
        error_set(error, ERROR_NOT_FOUND, "%s has no earlier version; name another to compare",
                  operand);
    }
    return NULL;
}

static bool diff(Cli *cli, GError **error)
{
    const char *one = arguments_operand(cli->arguments, 0);
    const char *other = arguments_operand(cli->arguments, 1);
    g_autofree char *names =
        other ? g_strconcat(one, ",", other, NULL) : pair_with_earlier(cli, one, error);
    return names && comparison_show(cli, "templates", names, error);
}

static const Command create_verb = {
    .name = "create",
    .summary = "Save a job as a template, or as a new version of one, and print NAME:VERSION",
    .operands = "NAME [-- COMMAND...]",
    .description = "Write the job as for \"berth run\", with {{NAME}} where a parameter's value "
                   "goes. Its code is saved with it.\n"
                   "With --job, a parameter takes the place of the variable, the option --NAME or "
                   "the key of its name. If you name none, they are the job's variables and those "
                   "of its options that have numbers.",
    .synonyms = "save add",
    .flags = FLAGS(RECIPE_FLAGS,
                   {"param", "NAME[:TYPE][=DEFAULT]", "A parameter: int, float, bool or string",
                    'p', true, "param"},
                   {"notes", "TEXT", "What is new in this version", .key = "notes"}, JOB_NAME_FLAG,
                   JOB_FLAGS),
    .examples = EXAMPLES({"From a job that worked", "berth template create train --job 12"},
                         {"From scratch", "berth template create train --gpus 1 -p lr=0.01 -- "
                                          "python3 train.py --lr {{lr}}"},
                         {"The next version, with one change",
                          "berth template create train --template train --memory 64G"}),
    .run = create,
};

static const Command run_verb = {
    .name = "run",
    .summary = "Run a template as a job",
    .operands = "TEMPLATE [-- COMMAND...]",
    .description = "The same as \"berth run --template\". Other flags are laid over the template.",
    .synonyms = "submit start use",
    .flags = FLAGS(PARAM_FLAG, JOB_NAME_FLAG, JOB_FLAGS, SUBMISSION_FLAGS),
    .examples = EXAMPLES({"With another value", "berth template run train -p lr=0.1"}),
    .referrals = sweep_referrals,
    .run = run,
};

static const Command ls_verb = {
    LS_VERB(templates),
    .summary = "List your templates, and those that are shared with you",
    .examples = EXAMPLES({"What can --template name?", "berth template ls"}),
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show a template's parameters, its job and its versions",
    .operands = "TEMPLATE",
    .synonyms = "get describe inspect versions",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"What does it take?", "berth template show train"}),
    .run = show,
    .resource = &templates,
};

static const Command diff_verb = {
    .name = "diff",
    .summary = "Show what differs between two versions, or between one and the one before",
    .operands = "TEMPLATE [TEMPLATE]",
    .synonyms = "compare",
    .flags = FLAGS({"all", NULL, "Also what they have in common"}, JSON_FLAG),
    .examples = EXAMPLES({"The latest change", "berth template diff train"},
                         {"Any two", "berth template diff train:1 train:4"}),
    .run = diff,
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a template's description or its owner",
    .operands = "TEMPLATE",
    .flags = FLAGS(ARTIFACT_SETTING_FLAGS),
    .examples = EXAMPLES({"Describe it", "berth template set train --description 'ResNet-50'"}),
    .run = resource_change,
    .resource = &templates,
};

static const Command share_verb = {
    .name = "share",
    .summary = "Let others run a template, or add versions to it",
    .operands = "TEMPLATE",
    .description = "They can then read its code and its variables. Its jobs are theirs, with their "
                   "own rights and secrets.",
    .flags = FLAGS(ARTIFACT_SHARE_FLAGS),
    .examples = EXAMPLES({"With a group", "berth template share train --group vision"}),
    .run = resource_share,
    .resource = &templates,
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove versions, or whole templates; their jobs and sweeps go on",
    .operands = "TEMPLATE...",
    .synonyms = "remove delete",
    .examples = EXAMPLES({"One version", "berth template rm train:1"}),
    .run = artifact_remove,
    .resource = &templates,
};

const Command template_command = {
    .name = "template",
    .summary = "Save jobs with parameters, share them, and run them with other values",
    .description = "TEMPLATE is NAME, for the latest version, or NAME:VERSION.",
    .verbs = VERBS(&create_verb, &run_verb, &ls_verb, &show_verb, &diff_verb, &set_verb,
                   &share_verb, &rm_verb),
};
