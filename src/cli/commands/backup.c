/* `berth backup` and `berth restore`. */
#include "cli/commands/all.h"
#include "cli/download.h"

#include <sys/stat.h>
#include <unistd.h>

static bool back_up(Cli *cli, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *dated = g_date_time_format(now, "berth-backup-%Y%m%d-%H%M%S.tar");
    const char *file = arguments_operand(cli->arguments, 0) ?: dated;
    /* It holds the site's keys. */
    umask(077);
    if (!download_to_file(
            cli, arguments_have(cli->arguments, "without-data") ? "/backup?data=false" : "/backup",
            file, error)) {
        return false;
    }
    if (!g_str_equal(file, "-")) {
        puts(file);
    }
    return true;
}

const Command backup_command = {
    .name = "backup",
    .summary = "Save the whole site to a file while it runs",
    .operands = "[FILE]",
    .description =
        "It has the database, the keys, logs, readings, images and users' files. Whoever can read "
        "it can read every secret. A FILE of - is stdout. For administrators.",
    .synonyms = "dump export",
    .flags = FLAGS(
        {"without-data", NULL, "Leave out homes, volumes, checkpoints and working directories"}),
    .examples = EXAMPLES({"Where the data folder has snapshots of its own",
                          "berth backup --without-data /backups/berth.tar"}),
    .run = back_up,
};

/* Only the server knows its formats. */
static char *find_server(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ?: "/");
    g_autofree char *beside = g_build_filename(folder, "berthd", NULL);
    return access(beside, X_OK) == 0 ? g_steal_pointer(&beside) : g_find_program_in_path("berthd");
}

static bool restore(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autofree char *server = find_server();
    if (!arguments_have(arguments, "state")) {
        return fail_usage(error, "--state is missing");
    }
    if (!server) {
        return fail(error, ERROR_NOT_FOUND,
                    "there is no berthd here; run this on the server's machine");
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, server, "--restore", arguments_operand(arguments, 0), NULL);
    for (const Flag *flag = arguments->command->flags; flag->name; flag++) {
        g_autofree char *name = g_strconcat("--", flag->name, NULL);
        if (arguments_have(arguments, flag->name)) {
            g_strv_builder_add_many(words, name, arguments_value(arguments, flag->name), NULL);
        }
    }
    g_auto(GStrv) argv = g_strv_builder_end(words);
    execv(server, argv);
    return fail_errno(error, "cannot run %s", server);
}

const Command restore_command = {
    .name = "restore",
    .summary = "Make a site from a backup",
    .operands = "FILE",
    .description = "Run it on the server's machine, with the flags that berthd will have. The "
                   "state folder and the database must be empty, so nothing is overwritten. Either "
                   "kind of database takes any backup.",
    .flags =
        FLAGS({"state", "FOLDER", "The new state folder"},
              {"database", "URL",
               "sqlite:PATH or postgresql://HOST/NAME; by default in the state folder"},
              {"config", "FILE", "berthd's configuration, for its data folder and its database"},
              {"engine", "local|kubernetes", "As for berthd"}),
    .examples = EXAMPLES({"On a new machine", "berth restore berth.tar --state /var/lib/berth"}),
    .run = restore,
};
