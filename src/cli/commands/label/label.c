#include "cli/commands/all.h"
#include "cli/commands/label/verbs.h"
#include "cli/output.h"

char *label_project_path(const Cli *cli, const char *suffix)
{
    g_autofree char *path = api_path("/label-projects/%s", arguments_operand(cli->arguments, 0));
    return g_strconcat(path, suffix, NULL);
}

void label_say_remarks(const json_t *outcome)
{
    g_auto(GStrv) remarks = json_to_strv(json_object_get(outcome, "remarks"));
    for (char **remark = remarks; *remark; remark++) {
        say("warning: %s", *remark);
    }
}

static void cell_count(GString *cell, const json_t *project, const char *key)
{
    cell_value(cell, json_object_get(project, "counts"), key);
}

static void cell_outcome(GString *cell, const json_t *task, const char *key)
{
    if (g_strcmp0(json_get_text(task, "state"), "running") == 0) {
        g_string_append_printf(cell, "%" PRId64 " of %" PRId64, json_get_integer(task, "done"),
                               json_get_integer(task, "total"));
    } else {
        cell_value(cell, task, json_has_value(task, key) ? key : "folder");
    }
}

/* clang-format off */
#define COUNT_COLUMNS                                                                              \
    {"images", "images", cell_count}, {"to do", "todo", cell_count},                               \
    {"labelled", "labelled", cell_count}, {"approved", "approved", cell_count},                    \
    {"rejected", "rejected", cell_count}, {"skipped", "skipped", cell_count}
/* clang-format on */

const Resource label_resource = {
    "project",
    "/label-projects",
    COLUMNS({"name", "name"}, {"owner", "owner"}, {"access", "access"}, COUNT_COLUMNS,
            {"source", "source"}),
    COLUMNS({"name", "name"}, {"owner", "owner"}, {"your access", "access"},
            {"everybody's", "public"}, {"shared with", "shares", cell_share_list},
            {"source", "source"}, {"its version", "source_version"},
            {"instructions", "instructions"}, COUNT_COLUMNS, {"missing", "missing", cell_count}),
};

static bool show(Cli *cli, GError **error)
{
    const struct {
        const char *key;
        const Column *columns;
    } sections[] = {
        {"classes", COLUMNS({"class", "name"}, {"labels", "labels"})},
        {"people", COLUMNS({"user", "user"}, {"labelled", "labelled"}, {"rejected", "rejected"},
                           {"reviewed", "reviewed"})},
        {"tasks",
         COLUMNS({"task", "kind"}, {"state", "state", .coloured = true},
                 {"began", "created_at", cell_time}, {"images", "images"}, {"dataset", "dataset"},
                 {"version", "version"}, {"note", "problem", cell_outcome})},
    };
    g_autofree char *path = label_project_path(cli, "");
    g_autoptr(json_t) project = api_get(cli, path, error);
    if (!project) {
        return false;
    }
    resource_print(cli, project);
    for (size_t i = 0; i < G_N_ELEMENTS(sections) && !arguments_have(cli->arguments, "json"); i++) {
        const json_t *rows = json_object_get(project, sections[i].key);
        table_print_section(sections[i].columns, rows, true);
    }
    return true;
}

static bool remove_project(Cli *cli, GError **error)
{
    g_autofree char *path =
        label_project_path(cli, arguments_have(cli->arguments, "force") ? "?force=true" : "");
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed project %s.", arguments_operand(cli->arguments, 0));
    return true;
}

static const Command ls_verb = {
    LS_VERB(label_resource),
    .summary = "List the projects that you may work on, and how far each is",
    .examples = EXAMPLES({"What is left to label?", "berth label ls"}),
};

static const Command show_verb = {
    .name = "show",
    .synonyms = "get describe inspect progress",
    .summary = "Show a project's progress, classes, people and exports",
    .operands = "PROJECT",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"Who has done how much?", "berth label show pets"}),
    .run = show,
    .resource = &label_resource,
};

static const Command share_verb = {
    .name = "share",
    .synonyms = "grant unshare invite",
    .summary = "Let others label a project, or review it too",
    .operands = "PROJECT",
    .description = "They see its images with your rights, and need no share of its source.",
    .flags = FLAGS(SHARE_PARTY_FLAGS,
                   {"access", "label|review|none", "By default label", .key = "access"}),
    .examples = EXAMPLES({"For a team", "berth label share pets --group vision"},
                         {"Add a reviewer", "berth label share pets --user bob --access review"}),
    .run = resource_share,
    .resource = &label_resource,
};

static const Command rm_verb = {
    .name = "rm",
    .synonyms = "remove delete",
    .summary = "Remove a project",
    .operands = "PROJECT",
    .description = "Its images and its exports are left alone.",
    .flags = FLAGS({"force", NULL, "Even if it has labels, which go with it", 'f'}),
    .examples = EXAMPLES({"Once it is exported", "berth label rm pets --force"}),
    .run = remove_project,
};

const Command label_command = {
    .name = "label",
    .summary = "Label images together, and export the labels as datasets",
    .description = "The drawing is done in the console, under Labelling.",
    .synonyms = "annotate labelling labeling",
    .verbs = VERBS(&label_create_verb, &ls_verb, &show_verb, &label_set_verb, &label_refresh_verb,
                   &share_verb, &label_images_verb, &label_mark_verb, &label_import_verb,
                   &label_export_verb, &rm_verb),
};
