/* The verbs that order the server's tasks: archives, copies and restoring. */
#include "base/error.h"
#include "base/units.h"
#include "cli/commands/volume/remote.h"
#include "cli/commands/volume/verbs.h"
#include "cli/output.h"
#include "cli/pages.h"
#include "cli/progress.h"
#include "cli/resource.h"

#include <inttypes.h>
#include <stdio.h>

/* clang-format off */
#define DETACH_FLAG {"detach", NULL, "Print only the task's id, and return at once", 'd'}
/* clang-format on */

static json_t *await_task(Cli *cli, const char *volume, int64_t id, GError **error)
{
    g_autofree char *path = api_path("/volumes/%s/tasks/%" PRId64 "?wait=1", volume, id);
    g_autoptr(Progress) progress = progress_new("Working", -1);
    for (;;) {
        g_autoptr(json_t) task = api_poll(cli, path, REMOTE_PATIENCE_S, error);
        if (!task || json_has_value(task, "finished_at")) {
            return g_steal_pointer(&task);
        }
        progress_update(progress, json_get_integer(task, "bytes"));
    }
}

/* `done` begins the sentence that tells of its success. */
static bool order(Cli *cli, const char *method, const char *volume, const char *address,
                  const char *done, GError **error)
{
    g_autoptr(json_t) begun = api_call(cli, method, address, NULL, error);
    int64_t id = json_get_integer(begun, "id");
    if (begun && arguments_have(cli->arguments, "detach")) {
        return printf("%" PRId64 "\n", id) > 0;
    }
    g_autoptr(json_t) task = begun ? await_task(cli, volume, id, error) : NULL;
    if (!task || json_has_value(task, "problem")) {
        return task && fail(error, ERROR_CONFLICT, "%s", json_get_text(task, "problem"));
    }
    int64_t files = json_get_integer(task, "files");
    g_autofree char *size = size_format_rounded(json_get_integer(task, "bytes"));
    if (json_has_value(task, "copy")) {
        say("%s copy %" PRId64 " of %s.", done, json_get_integer(task, "copy"), volume);
    } else {
        say("%s %" PRId64 " file%s (%s).", done, files, files == 1 ? "" : "s", size);
    }
    return true;
}

static bool order_for_paths(Cli *cli, const char *route, const char *done, GError **error)
{
    g_auto(Remote) remote = {0};
    g_autofree char *target = NULL;
    if (!remote_parse(arguments_operand(cli->arguments, 0), true, &remote, error) ||
        !remote_second(cli, &remote, &target, error)) {
        return false;
    }
    g_autoptr(GString) address = remote_address(&remote, route);
    api_add_query(address, "to", target);
    return order(cli, "POST", remote.volume, address->str, done, error);
}

static bool pack(Cli *cli, GError **error)
{
    return order_for_paths(cli, "pack", "Packed", error);
}

static bool unpack(Cli *cli, GError **error)
{
    return order_for_paths(cli, "unpack", "Unpacked", error);
}

/* There is no default, since the newest copy may be of the very damage. */
static bool restore(Cli *cli, GError **error)
{
    if (!arguments_have(cli->arguments, "copy")) {
        return fail_usage(error, "give --copy, with an id from \"berth volume copy ls\"");
    }
    g_autofree char *route =
        api_path("copies/%" PRId64 "/restore", arguments_number(cli->arguments, "copy", 0));
    return order_for_paths(cli, route, "Restored from", error);
}

static const char *volume_of(const Cli *cli)
{
    return arguments_operand(cli->arguments, 0);
}

/* The address of the volume's tasks or copies; with a second operand, of that one. */
static char *address_of(const Cli *cli, const char *collection, const char *action)
{
    const char *id = arguments_operand(cli->arguments, 1);
    g_autofree char *address = id ? api_path("/volumes/%s/%s/%s", volume_of(cli), collection, id)
                                  : api_path("/volumes/%s/%s", volume_of(cli), collection);
    return g_strconcat(address, action, NULL);
}

static bool list(Cli *cli, GError **error)
{
    const Resource *resource = cli->arguments->command->resource;
    g_autofree char *address = address_of(cli, resource->path, NULL);
    return resource_list_at(cli, address, error);
}

static bool cancel(Cli *cli, GError **error)
{
    g_autofree char *address = address_of(cli, "tasks", NULL);
    return api_change(cli, "DELETE", address, NULL, error);
}

static bool copy_now(Cli *cli, GError **error)
{
    g_autofree char *address = address_of(cli, "copies", NULL);
    return order(cli, "POST", volume_of(cli), address, "Made", error);
}

static bool verify(Cli *cli, GError **error)
{
    g_autofree char *address = address_of(cli, "copies", "/verify");
    return order(cli, "POST", volume_of(cli), address, "Found no fault in", error);
}

static bool remove_copy(Cli *cli, GError **error)
{
    g_autofree char *address = address_of(cli, "copies", NULL);
    return order(cli, "DELETE", volume_of(cli), address, "Removed", error);
}

static const Resource tasks = {
    "task",
    "tasks",
    COLUMNS({"id", "id"}, {"kind", "kind"}, {"state", "state", .coloured = true}, {"user", "user"},
            {"age", "created_at", cell_age}, {"files", "files"}, {"size", "bytes", cell_size},
            {"path", "path"}, {"problem", "problem"}),
};

static const Resource copies = {
    "copy",
    "copies",
    COLUMNS({"id", "id"}, {"made", "created_at", cell_time}, {"files", "files"},
            {"size", "bytes", cell_size}, {"added", "added_bytes", cell_size},
            {"verified again", "verified_at", cell_time}, {"problem", "problem"}),
};

const Command volume_pack_verb = {
    .name = "pack",
    .summary = "Make an archive of a file or a folder, on the server",
    .operands = "VOLUME:PATH ARCHIVE",
    .description = "ARCHIVE is a path in the same volume that ends in .zip, .tar, .tar.gz, .tgz, "
                   ".tar.bz2, .tar.xz or .tar.zst. Ctrl-C leaves the server at work.",
    .synonyms = "zip tar compress archive",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"Many files as one", "berth volume pack runs:exp-3 exp-3.tar.zst"}),
    .run = pack,
};

const Command volume_unpack_verb = {
    .name = "unpack",
    .summary = "Unpack a tar or a zip, on the server",
    .operands = "VOLUME:PATH [FOLDER]",
    .description = "Into FOLDER of the same volume, or else beside the archive. Files of the same "
                   "names are replaced. An archive that is damaged, unsafe or too large changes "
                   "nothing. Ctrl-C leaves the server at work.",
    .synonyms = "unzip untar extract",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"After uploading it", "berth volume unpack data:images.zip raw"}),
    .run = unpack,
};

const Command volume_restore_verb = {
    .name = "restore",
    .summary = "Put back all of a copy, or one path of it",
    .operands = "VOLUME[:PATH] [PATH]",
    .description =
        "With a second PATH it is put there instead. Files that differ are replaced, and "
        "those that the copy lacks are left.",
    .synonyms = "recover",
    .flags = FLAGS({"copy", "N", "From this copy"}, DETACH_FLAG),
    .examples = EXAMPLES({"Everything", "berth volume restore runs --copy 7"},
                         {"Beside the new", "berth volume restore runs:exp-3 exp-3-old --copy 7"}),
    .run = restore,
};

const Command volume_tasks_verb = {
    .name = "tasks",
    .summary = "List the server's packing, unpacking, copying and restoring",
    .operands = "VOLUME",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"How far is it?", "berth volume tasks data"}),
    .run = list,
    .resource = &tasks,
};

const Command volume_cancel_verb = {
    .name = "cancel",
    .summary = "End one of those tasks",
    .operands = "VOLUME TASK",
    .synonyms = "stop",
    .examples = EXAMPLES({"The wrong archive", "berth volume cancel data 12"}),
    .run = cancel,
};

static const Command copy_create_verb = {
    .name = "create",
    .summary = "Make a copy now",
    .operands = "VOLUME",
    .synonyms = "now new",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"Before a risky change", "berth volume copy create runs"}),
    .run = copy_now,
};

static const Command copy_ls_verb = {
    .name = "ls",
    .summary = "List a volume's copies",
    .operands = "VOLUME",
    .synonyms = "list",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"What can be restored?", "berth volume copy ls runs"}),
    .run = list,
    .resource = &copies,
};

static const Command copy_verify_verb = {
    .name = "verify",
    .summary = "Read all of a copy, and check it against its checksums",
    .operands = "VOLUME COPY",
    .synonyms = "check",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"Is it still sound?", "berth volume copy verify runs 7"}),
    .run = verify,
};

static const Command copy_rm_verb = {
    .name = "rm",
    .summary = "Remove a copy",
    .operands = "VOLUME COPY",
    .synonyms = "remove delete",
    .flags = FLAGS(DETACH_FLAG),
    .examples = EXAMPLES({"One that has a secret in it", "berth volume copy rm runs 7"}),
    .run = remove_copy,
};

const Command volume_copy_verb = {
    .name = "copy",
    .summary = "Keep copies of a volume at the site's second location",
    .description = "\"berth volume set --copy-every\" makes them on a schedule.",
    .synonyms = "backup copies snapshot",
    .verbs = VERBS(&copy_create_verb, &copy_ls_verb, &copy_verify_verb, &copy_rm_verb),
};
