/* The verbs that have the server scan or export a project, and follow that. */
#include "base/error.h"
#include "cli/commands/label/verbs.h"
#include "cli/output.h"

enum {
    POLL_US = 200000,
    PATIENCE_S = 60, /* For a server that has gone away. */
};

/* clang-format off */
#define DETACH_FLAG {"detach", NULL, "Return at once, while the server works", 'd'}
#define INSTRUCTIONS_FLAG {"instructions", "TEXT", "What labellers should know", .key = "instructions"}
#define SOURCE_FLAG {"source", "SOURCE", "The images: volume:NAME/FOLDER, or dataset:NAME[@VERSION]/FOLDER", .key = "source"}
/* clang-format on */

static json_t *find_task(const json_t *project, int64_t id)
{
    const json_t *tasks = json_object_get(project, "tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        if (json_get_integer(json_array_get(tasks, i), "id") == id) {
            return json_array_get(tasks, i);
        }
    }
    return NULL;
}

static void tell_of(const json_t *task)
{
    int64_t images = json_get_integer(task, "images");
    label_say_remarks(task);
    if (json_get_integer(task, "left_out")) {
        say("warning: files left out: %" PRId64, json_get_integer(task, "left_out"));
    }
    if (!json_has_value(task, "folder")) {
        say("Found %" PRId64 " images.", images);
        return;
    }
    say("Wrote %" PRId64 " images and %" PRId64 " labels to %s.", images,
        json_get_integer(task, "labels"), json_get_text(task, "folder"));
    if (json_has_value(task, "version")) {
        printf("%s@%" PRId64 "\n", json_get_text(task, "dataset"),
               json_get_integer(task, "version"));
    }
}

/* Sends a request whose answer is the project with a new task, and waits for that to end. */
static bool begin(Cli *cli, const char *method, const char *target, const json_t *body,
                  GError **error)
{
    g_autoptr(json_t) project = api_call(cli, method, target, body, error);
    if (!project || arguments_have(cli->arguments, "detach")) {
        return project;
    }
    g_autofree char *path = label_project_path(cli, "?brief=true");
    const json_t *task = json_array_get(json_object_get(project, "tasks"), 0);
    int64_t id = json_get_integer(task, "id");
    while (g_strcmp0(json_get_text(task, "state"), "running") == 0) {
        g_usleep(POLL_US);
        json_decref(project);
        if (!(project = api_poll(cli, path, PATIENCE_S, error))) {
            return false;
        }
        task = find_task(project, id);
    }
    if (json_has_value(task, "problem")) {
        return fail(error, ERROR_CONFLICT, "the %s failed: %s", json_get_text(task, "kind"),
                    json_get_text(task, "problem"));
    }
    if (task) {
        tell_of(task);
    }
    return true;
}

/* Some sets' names have commas, such as "tench, Tinca tinca". */
static void warn_of_commas(const json_t *body, const char *key, const char *flag)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(body, key));
    for (char **name = names; *name; name++) {
        if (strchr(*name, ',')) {
            say("warning: \"%s\" is one class; for several, repeat --%s", *name, flag);
        }
    }
}

static bool create(Cli *cli, GError **error)
{
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    warn_of_commas(body, "classes", "class");
    json_object_set_new(body, "name", json_text(arguments_operand(cli->arguments, 0)));
    return json_has_value(body, "source")
               ? begin(cli, "POST", label_resource.path, body, error)
               : fail_usage(error, "give --source, such as volume:photos/cats");
}

static bool add_renamings(const Arguments *arguments, json_t *body, GError **error)
{
    for (guint i = 0; i < arguments->flags->len; i++) {
        const GivenFlag *given = &g_array_index(arguments->flags, GivenFlag, i);
        if (!g_str_equal(given->flag->name, "rename-class")) {
            continue;
        }
        g_auto(GStrv) names = g_strsplit(given->value, "=", 2);
        json_t *renaming = g_strv_length(names) == 2
                               ? json_pack("{s{ss}}", "rename_classes", names[0], names[1])
                               : NULL;
        if (!renaming) {
            return fail_usage(error, "--rename-class takes OLD=NEW");
        }
        json_object_update_recursive(body, renaming);
        json_decref(renaming);
    }
    return true;
}

static bool set(Cli *cli, GError **error)
{
    g_autofree char *path = label_project_path(cli, "");
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    warn_of_commas(body, "add_classes", "add-class");
    if (!add_renamings(cli->arguments, body, error)) {
        return false;
    }
    if (json_object_size(body) == 0) {
        return fail_usage(error, "give something to change");
    }
    return json_has_value(body, "source") ? begin(cli, "PATCH", path, body, error)
                                          : api_change(cli, "PATCH", path, body, error);
}

static bool refresh(Cli *cli, GError **error)
{
    g_autofree char *path = label_project_path(cli, "/refresh");
    return begin(cli, "POST", path, NULL, error);
}

static bool export(Cli *cli, GError **error)
{
    g_autofree char *path = label_project_path(cli, "/exports");
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    return begin(cli, "POST", path, body, error);
}

const Command label_create_verb = {
    .name = "create",
    .synonyms = "add new",
    .summary = "Make a project of the images in a volume or a dataset",
    .operands = "NAME",
    .flags = FLAGS(SOURCE_FLAG, {"class", "CLASS", "One of its classes", 0, true, "classes"},
                   INSTRUCTIONS_FLAG, DETACH_FLAG),
    .examples =
        EXAMPLES({"Label a folder",
                  "berth label create pets --source volume:photos --class cat --class dog"}),
    .run = create,
};

const Command label_set_verb = {
    .name = "set",
    .synonyms = "edit update",
    .summary = "Change a project's classes, instructions or source",
    .operands = "PROJECT",
    .description = "In a new source, images keep their labels if they have the same paths.",
    .flags = FLAGS(
        {"add-class", "CLASS", "Add a class", 0, true, "add_classes"},
        {"rename-class", "OLD=NEW", "Rename a class, in all its labels", 0, true},
        {"remove-class", "CLASS", "Remove a class that has no labels", 0, true, "remove_classes"},
        INSTRUCTIONS_FLAG, SOURCE_FLAG, DETACH_FLAG),
    .examples = EXAMPLES({"Mend a name", "berth label set pets --rename-class dgo=dog"}),
    .run = set,
};

const Command label_refresh_verb = {
    .name = "refresh",
    .synonyms = "scan sync",
    .summary = "Look for images that are new, changed or gone",
    .operands = "PROJECT",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"After an upload", "berth label refresh pets"}),
    .run = refresh,
};

const Command label_export_verb = {
    .name = "export",
    .summary = "Make a dataset version of the finished images and their labels",
    .operands = "PROJECT",
    .description = "It prints DATASET@VERSION. The images are copied into the volume.",
    .flags =
        FLAGS({"format", "coco|yolo|voc|csv", "By default coco; csv has whole images' classes",
               .key = "format"},
              {"dataset", "DATASET", "By default PROJECT-FORMAT", .key = "dataset"},
              {"volume", "VOLUME", "Where its files go; by default home", .key = "volume"},
              {"validation", "N", "Set about N percent aside for validation", .key = "validation"},
              {"approved", NULL, "Only what has passed review", .key = "approved"}, DETACH_FLAG),
    .examples =
        EXAMPLES({"For Ultralytics", "berth label export pets --format yolo --validation 20"},
                 {"Train on it", "berth run --dataset pets-yolo:/data -- ls /data"}),
    .run = export,
};
