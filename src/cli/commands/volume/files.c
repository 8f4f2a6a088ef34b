/* The verbs for the names in a volume: files, mkdir, move and delete. */
#include "base/error.h"
#include "base/file.h"
#include "cli/commands/volume/remote.h"
#include "cli/commands/volume/verbs.h"
#include "cli/output.h"
#include "cli/resource.h"

#include <inttypes.h>

static void cell_name(GString *cell, const json_t *entry, const char *key)
{
    cell_value(cell, entry, key);
    g_string_append(cell, entry_is(entry, "folder")    ? "/"
                          : entry_is(entry, "partial") ? " (unfinished)"
                          : entry_is(entry, "link")    ? " -> "
                                                       : "");
    cell_value(cell, entry, "target");
}

static void cell_file_size(GString *cell, const json_t *entry, const char *key)
{
    if (entry_is(entry, "file") || entry_is(entry, "partial")) {
        cell_size(cell, entry, key);
    }
}

static bool list(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autofree char *route =
        arguments_have(arguments, "copy")
            ? api_path("copies/%" PRId64 "/files", arguments_number(arguments, "copy", 0))
            : g_strdup("files");
    g_auto(Remote) remote = {0};
    g_autoptr(json_t) entries = remote_parse(arguments_operand(arguments, 0), true, &remote, error)
                                    ? remote_list(cli, &remote, route, error)
                                    : NULL;
    if (entries) {
        resource_print_rows(cli,
                            COLUMNS({"size", "size_bytes", cell_file_size},
                                    {"modified", "modified_at", cell_time},
                                    {"name", "name", cell_name}),
                            entries, true);
    }
    return entries;
}

static bool change(Cli *cli, const char *method, const GString *address, GError **error)
{
    g_autoptr(HttpResponse) response =
        api_send(cli, &(HttpCall){method, address->str, .patience_s = API_SLOW_S}, error);
    return response;
}

static bool make_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    g_auto(Remote) remote = {0};
    g_autoptr(GString) address =
        remote_parse(operand, false, &remote, error) ? remote_address(&remote, "folders") : NULL;
    return address && change(cli, "POST", address, error);
}

static bool make_folders(Cli *cli, GError **error)
{
    return for_each_operand(cli, make_one, NULL, error);
}

static bool move(Cli *cli, GError **error)
{
    g_auto(Remote) source = {0};
    g_autofree char *given = NULL;
    if (!remote_parse(arguments_operand(cli->arguments, 0), false, &source, error) ||
        !remote_second(cli, &source, &given, error)) {
        return false;
    }
    const Remote target = {source.volume, given};
    g_autoptr(json_t) there = remote_find(cli, &target, NULL);
    bool goes_into = entry_is(there, "folder") || g_str_has_suffix(given, "/");
    g_autofree char *name = path_own_name(source.path);
    g_auto(Remote) moved = remote_child(&target, goes_into ? name : "");
    g_autoptr(GString) address = remote_address(&source, "move");
    api_add_query(address, "to", moved.path);
    return change(cli, "POST", address, error);
}

static bool delete_one(Cli *cli, const char *operand, void *data G_GNUC_UNUSED, GError **error)
{
    g_auto(Remote) remote = {0};
    if (!remote_parse(operand, false, &remote, error)) {
        return false;
    }
    bool with_contents = arguments_have(cli->arguments, "recursive");
    g_autoptr(GString) address = remote_address(&remote, "files");
    api_add_query(address, "recursive", with_contents ? "true" : NULL);
    if (!change(cli, "DELETE", address, error)) {
        if (!with_contents && g_str_has_suffix((*error)->message, "not empty")) {
            g_clear_error(error);
            error_set(error, ERROR_CONFLICT,
                      "%s is not empty; give --recursive to delete all of it", operand);
        }
        return false;
    }
    say("Deleted %s.", operand);
    return true;
}

static bool delete_files(Cli *cli, GError **error)
{
    return for_each_operand(cli, delete_one, NULL, error);
}

const Command volume_files_verb = {
    .name = "files",
    .summary = "List a folder of a volume",
    .operands = "VOLUME[:PATH]",
    .synonyms = "dir browse",
    .flags = FLAGS({"copy", "N", "As it is in this copy"}, JSON_FLAG),
    .examples = EXAMPLES({"The top of your home", "berth volume files home"},
                         {"What copy 7 has", "berth volume files data:raw --copy 7"}),
    .run = list,
};

const Command volume_mkdir_verb = {
    .name = "mkdir",
    .summary = "Make folders, and those on the way to them",
    .operands = "VOLUME:PATH...",
    .examples = EXAMPLES({"A place for results", "berth volume mkdir runs:2030/june"}),
    .run = make_folders,
};

const Command volume_move_verb = {
    .name = "move",
    .summary = "Rename or move a file or a folder within its volume",
    .operands = "VOLUME:PATH PATH",
    .description = "It goes into the second PATH if that is a folder. It replaces nothing.",
    .synonyms = "mv rename",
    .examples = EXAMPLES({"Rename", "berth volume move runs:latest exp-3"}),
    .run = move,
};

const Command volume_delete_verb = {
    .name = "delete",
    .summary = "Delete files and folders in a volume",
    .operands = "VOLUME:PATH...",
    .description = "It works even when the volume is over its quota.",
    .synonyms = "del unlink rmdir",
    .flags = FLAGS({"recursive", NULL, "Also a folder's contents", 'r'}),
    .examples = EXAMPLES({"Free some room", "berth volume delete -r home:.cache"}),
    .run = delete_files,
};
