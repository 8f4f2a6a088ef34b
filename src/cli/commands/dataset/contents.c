/* The verbs that look into a dataset. */
#include "base/error.h"
#include "cli/commands/dataset/verbs.h"
#include "cli/output.h"
#include "cli/resource.h"
#include "cli/tar_transfer.h"

static GString *path_of_part(const Cli *cli, const char *suffix, const char *part)
{
    g_autofree char *own = dataset_path(cli, suffix);
    GString *path = g_string_new(own);
    api_add_query(path, "path", part);
    api_add_query(path, "version", arguments_value(cli->arguments, "version"));
    return path;
}

static void cell_file_size(GString *cell, const json_t *entry, const char *key)
{
    if (json_has_value(entry, key)) {
        cell_size(cell, entry, key);
    }
}

static bool list_files(Cli *cli, GError **error)
{
    g_autoptr(json_t) entries = json_array();
    for (int64_t total = 1; (int64_t)json_array_size(entries) < total;) {
        g_autoptr(GString) path = path_of_part(cli, "/files", arguments_operand(cli->arguments, 1));
        g_autofree char *offset = g_strdup_printf("%zu", json_array_size(entries));
        api_add_query(path, "offset", offset);
        g_autoptr(json_t) page = api_get(cli, path->str, error);
        if (!page) {
            return false;
        }
        json_array_extend(entries, json_object_get(page, "items"));
        total = json_get_integer(page, "total");
    }
    resource_print_rows(cli,
                        COLUMNS({"kind", "kind"}, {"size", "size_bytes", cell_file_size},
                                {"modified", "modified_at", cell_time}, {"name", "name"}),
                        entries, true);
    return true;
}

static bool download(Cli *cli, GError **error)
{
    const char *part = arguments_value(cli->arguments, "path");
    g_autoptr(GString) path = path_of_part(cli, "/download", part);
    const char *name = arguments_operand(cli->arguments, 0);
    g_autoptr(GError) problem = NULL;
    if (tar_download(cli, path->str, part ?: name, arguments_operand(cli->arguments, 1) ?: ".",
                     &problem)) {
        return true;
    }
    /* Once the archive has begun, all that the server can do about a source is to hang up. */
    if (error_code(problem) == ERROR_UNAVAILABLE && api_change(cli, "GET", "/info", NULL, NULL)) {
        return fail(
            error, ERROR_CONFLICT,
            "the download was cut short, perhaps because a file has changed at the source; "
            "then the owner's \"berth dataset refresh %s\" makes a version of what is there now",
            name);
    }
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

const Command dataset_files_verb = {
    .name = "files",
    .summary = "List a folder of a dataset",
    .operands = "DATASET [PATH]",
    .synonyms = "browse tree",
    .flags = FLAGS({"version", "N", "By default the latest"}, JSON_FLAG),
    .examples = EXAMPLES({"What is in it?", "berth dataset files imagenet train"}),
    .run = list_files,
};

const Command dataset_download_verb = {
    .name = "download",
    .summary = "Copy a dataset, or a part of it, to this machine",
    .operands = "DATASET [FILE]",
    .description = "As with cp -r, it goes into the destination if that is a folder, and by "
                   "default into this one.",
    .synonyms = "get cp pull",
    .flags = FLAGS({"path", "PATH", "Only this file or folder"},
                   {"version", "N", "By default the latest"}),
    .examples = EXAMPLES({"One folder", "berth dataset download imagenet --path val"}),
    .run = download,
};
