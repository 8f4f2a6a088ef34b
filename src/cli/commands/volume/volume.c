/* `berth volume`, and the verbs for a volume as a whole. */
#include "base/error.h"
#include "cli/commands/all.h"
#include "cli/commands/volume/verbs.h"
#include "cli/output.h"
#include "cli/resource.h"

static void cell_owner(GString *cell, const json_t *volume, const char *key G_GNUC_UNUSED)
{
    bool of_group = json_has_value(volume, "group");
    g_string_append(cell, of_group ? "group " : "");
    cell_value(cell, volume, of_group ? "group" : "user");
}

/* `key` is "bytes" or "files". */
static void cell_usage(GString *cell, const json_t *volume, const char *key)
{
    CellWriter *write = g_str_equal(key, "bytes") ? cell_size : cell_value;
    g_autofree char *used = g_strconcat("used_", key, NULL);
    g_autofree char *most = g_strconcat("max_", key, NULL);
    if (json_has_value(volume, used)) {
        write(cell, volume, used);
    }
    if (json_has_value(volume, most)) {
        g_string_append(cell, " of ");
        write(cell, volume, most);
    }
}

static void cell_shares(GString *cell, const json_t *volume, const char *key)
{
    const json_t *shares = json_object_get(volume, key);
    if (g_strcmp0(json_get_text(volume, "public"), "none") != 0) {
        g_string_append(cell, "everyone (");
        cell_value(cell, volume, "public");
        g_string_append_c(cell, ')');
    }
    cell_append_shares(cell, shares);
}

static void cell_trouble(GString *cell, const json_t *volume, const char *key G_GNUC_UNUSED)
{
    const char *const troubles[] = {
        json_get_bool(volume, "over_quota") ? "over its quota" : NULL,
        json_has_value(volume, "copy_problem") ? "copying failed" : NULL,
        json_has_value(volume, "measure_problem") ? "not fully measured" : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++) {
        g_string_append(cell, troubles[i] && cell->len ? ", " : "");
        g_string_append(cell, troubles[i] ?: "");
    }
}

static void cell_schedule(GString *cell, const json_t *volume, const char *key)
{
    if (json_has_value(volume, key)) {
        g_string_append(cell, "every ");
        cell_append_duration(cell, json_get_integer(volume, key));
        g_string_append(cell, ", keeping ");
        cell_value(cell, volume, "copy_keep");
    }
}

static const Resource volumes = {
    "volume",
    "/volumes",
    COLUMNS({"name", "name"}, {"owner", NULL, cell_owner}, {"access", "access"},
            {"size", "bytes", cell_usage}, {"files", "files", cell_usage},
            {"trouble", NULL, cell_trouble}, {"shared with", "shares", cell_shares}),
    COLUMNS({"name", "name"}, {"owner", NULL, cell_owner}, {"your access", "access"},
            {"shared with", "shares", cell_shares}, {"size", "bytes", cell_usage},
            {"files", "files", cell_usage}, {"trouble", NULL, cell_trouble},
            {"measured", "measured_at", cell_time}, {"not measured", "measure_problem"},
            {"path", "path"}, {"claim", "claim"}, {"gid", "gid"},
            {"copies", "copy_every_seconds", cell_schedule}, {"copied", "copied_at", cell_time},
            {"copying failed", "copy_problem"}, {"created", "created_at", cell_time}),
};

static bool list(Cli *cli, GError **error)
{
    return resource_list_at(
        cli, arguments_have(cli->arguments, "all") ? "/volumes?all=true" : "/volumes", error);
}

static bool share(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    int parties = arguments_have(arguments, "user") + arguments_have(arguments, "group") +
                  arguments_have(arguments, "public");
    if (parties != 1) {
        return fail_usage(error, "give one of --user, --group and --public");
    }
    if (!arguments_exclude(arguments, "access", "remove", error)) {
        return false;
    }
    g_autoptr(json_t) body = arguments_to_json(arguments);
    if (arguments_have(arguments, "remove")) {
        json_object_set_new(body, "access", json_string("none"));
    }
    g_autofree char *path = api_path("/volumes/%s/shares", arguments_operand(arguments, 0));
    g_autoptr(json_t) volume = api_call(cli, "PATCH", path, body, error);
    g_autoptr(GString) shares = g_string_new("");
    if (volume) {
        cell_shares(shares, volume, "shares");
        say("Volume %s is shared with %s.", json_get_text(volume, "name"),
            shares->len ? shares->str : "nobody");
    }
    return volume;
}

static bool measure(Cli *cli, GError **error)
{
    g_autofree char *path =
        api_path("/volumes/%s/measure?wait=60", arguments_operand(cli->arguments, 0));
    HttpResponse *response =
        api_send(cli, &(HttpCall){"POST", path, .patience_s = API_SLOW_S}, error);
    if (response && response->status != 200) {
        say("It is still being measured, so these are the earlier figures.");
    }
    g_autoptr(json_t) volume = api_parse(response, error);
    if (volume) {
        resource_print(cli, volume);
    }
    return volume;
}

static bool remove_one(Cli *cli, const char *name, void *data G_GNUC_UNUSED, GError **error)
{
    if (strchr(name, ':')) {
        return fail_usage(error,
                          "this removes whole volumes; for files use \"berth volume delete\"");
    }
    g_autofree char *address = api_path("/volumes/%s", name);
    g_autofree char *path = api_path("/volumes/%s?force=%s", name,
                                     arguments_have(cli->arguments, "force") ? "true" : "false");
    g_autoptr(json_t) volume = api_get(cli, address, NULL);
    if (!api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed volume %s.", name);
    g_auto(GStrv) projects = json_to_strv(json_object_get(volume, "label_projects"));
    for (char **project = projects; *project; project++) {
        say("warning: the labelling project %s has lost its images; see \"berth label set "
            "--source\"",
            *project);
    }
    return true;
}

static bool remove_volumes(Cli *cli, GError **error)
{
    return for_each_operand(cli, remove_one, NULL, error);
}

/* clang-format off */
#define SETTINGS_FLAGS                                                                             \
    {"copy-every", "DURATION", "Copy it to the second location this often", .key = "copy_every"},  \
    {"copy-keep", "N", "Keep this many copies; 7 by default", .key = "copy_keep"},                 \
    {"max-size", "SIZE", "Its quota, or 0 for none; for administrators", .key = "max_size"},       \
    {"max-files", "N", "The same for the count of files and folders", .key = "max_files"},         \
    {"user", "USER", "Make it this user's; for administrators", .key = "user"},                    \
    {"group", "GROUP", "Make it this group's, whose members can all write", .key = "group"}
/* clang-format on */

static const Command create_verb = {
    .name = "create",
    .summary = "Make a volume",
    .operands = "NAME",
    .description = "Names are the whole site's. A group's volume is made by one of its owners.",
    .synonyms = "add new",
    .flags =
        FLAGS({"public", NULL, "Let everyone read it", .key = "public"}, SETTINGS_FLAGS,
              {"path", "DIR", "Use this folder of the server; for administrators", .key = "path"},
              {"claim", "NAME", "Use this PersistentVolumeClaim; the same", .key = "claim"},
              {"gid", "N", "With either, the group through which its users reach the files",
               .key = "gid"}),
    .examples = EXAMPLES(
        {"Your own", "berth volume create ann-runs"},
        {"A team's, on NFS", "berth volume create vision --group vision --path /nfs/vision"}),
    .run = resource_create,
    .resource = &volumes,
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List the volumes that are open to you",
    .synonyms = "list",
    .flags = FLAGS({"all", NULL, "Everybody's, for an administrator", 'a'}, JSON_FLAG),
    .examples = EXAMPLES({"What can --volume name?", "berth volume ls"}),
    .run = list,
    .resource = &volumes,
};

static const Command show_verb = {
    SHOW_VERB(volumes),
    .summary = "Show a volume",
    .operands = "VOLUME",
    .examples = EXAMPLES({"How full is your home?", "berth volume show home"}),
};

static const Command set_verb = {
    .name = "set",
    .summary = "Change a volume's quota, owner or schedule of copies",
    .operands = "VOLUME",
    .description = "An administrator names another's home as USER/home.",
    .synonyms = "update quota resize",
    .flags = FLAGS(SETTINGS_FLAGS, UNSET_FLAG),
    .examples = EXAMPLES({"Raise a quota", "berth volume set ann/home --max-size 500G"},
                         {"A copy each day", "berth volume set runs --copy-every 1d"}),
    .run = resource_change,
    .resource = &volumes,
};

static const Command share_verb = {
    .name = "share",
    .summary = "Let others read or write a volume",
    .operands = "VOLUME",
    .description = "An attempt that is running keeps the access that it started with.",
    .flags = FLAGS({"user", "USER", "With this user", .key = "user"},
                   {"group", "GROUP", "With this group's members", .key = "group"},
                   {"public", NULL, "With everyone who is signed in", .key = "public"},
                   {"access", "read|write", "What they may do; read by default", .key = "access"},
                   {"remove", NULL, "Stop sharing with them"}),
    .examples = EXAMPLES({"With the team", "berth volume share runs --group vision --access write"},
                         {"Take it back", "berth volume share runs --group vision --remove"}),
    .run = share,
};

static const Command measure_verb = {
    .name = "measure",
    .summary = "Count a volume's files now",
    .operands = "VOLUME",
    .description = "For changes that were made behind Berth's back, or by a job that is running.",
    .synonyms = "du recount usage",
    .flags = FLAGS(JSON_FLAG),
    .examples = EXAMPLES({"After cleaning up in an environment", "berth volume measure home"}),
    .run = measure,
    .resource = &volumes,
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove volumes",
    .operands = "VOLUME...",
    .description = "The files of one that was given a path or a claim are left where they are.",
    .synonyms = "remove",
    .flags = FLAGS({"force", NULL, "Even if it has files or copies, which are deleted", 'f'}),
    .examples = EXAMPLES({"With all that is in it", "berth volume rm --force scratch"}),
    .run = remove_volumes,
};

const Command volume_command = {
    .name = "volume",
    .summary = "Keep, share, upload and download files that outlast jobs",
    .description = "A job or an environment mounts one with --volume VOLUME:PATH. Your home is the "
                   "volume \"home\". sftp and scp reach them all; see \"berth ssh-config\".",
    .synonyms = "storage volumes",
    .verbs = VERBS(&create_verb, &ls_verb, &show_verb, &set_verb, &share_verb, &measure_verb,
                   &rm_verb, &volume_files_verb, &volume_upload_verb, &volume_download_verb,
                   &volume_checksum_verb, &volume_mkdir_verb, &volume_move_verb,
                   &volume_delete_verb, &volume_pack_verb, &volume_unpack_verb, &volume_copy_verb,
                   &volume_restore_verb, &volume_tasks_verb, &volume_cancel_verb),
};
