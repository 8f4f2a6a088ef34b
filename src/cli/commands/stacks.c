#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/output.h"
#include "cli/tar_transfer.h"

static GString *path_of(const Cli *cli, int64_t id, const char *part)
{
    g_autofree char *route = api_path("/jobs/%" PRId64 "/%s", id, part);
    GString *path = g_string_new(route);
    api_add_query(path, "attempt", arguments_value(cli->arguments, "attempt"));
    return path;
}

static void print_text(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line && (line[1] || **line); line++) {
        print_clean(*line);
    }
}

static void print_workers(const json_t *stacks, int64_t id)
{
    const json_t *workers = json_object_get(stacks, "items");
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        printf("%s==== attempt %" PRId64 ", worker %" PRId64 "\n", i ? "\n" : "",
               json_get_integer(stacks, "attempt"), json_get_integer(worker, "worker"));
        print_text(json_get_text(worker, "processes"));
        print_text(json_get_text(worker, "python"));
    }
    if (json_get_bool(stacks, "flight_recorder")) {
        say("NCCL's flight recorder was kept too: berth stacks %" PRId64 " --flight-recorder DIR",
            id);
    }
}

static bool show_stacks(Cli *cli, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, arguments_operand(cli->arguments, 0), &id, error)) {
        return false;
    }
    const char *folder = arguments_value(cli->arguments, "flight-recorder");
    g_autoptr(GString) path = path_of(cli, id, folder ? "flight-recorder" : "stacks");
    if (folder) {
        return tar_download(cli, path->str, "flight-recorder", folder, error);
    }
    api_add_query(path, "worker", arguments_value(cli->arguments, "worker"));
    g_autoptr(json_t) stacks = api_get(cli, path->str, error);
    if (stacks && arguments_have(cli->arguments, "json")) {
        print_json(stacks);
    } else if (stacks) {
        print_workers(stacks, id);
    }
    return stacks;
}

const Command stacks_command = {
    .name = "stacks",
    .summary = "Show what a job's processes were doing when it hung",
    .operands = "JOB",
    .description =
        "They are kept of a job's last three attempts that hung. Python's own stacks are "
        "among them if the job was restarted for it, or if its image has py-spy.",
    .synonyms = "dump traceback backtrace hang",
    .flags = FLAGS({"attempt", "N", "Of this attempt, and not the latest that hung"},
                   {"worker", "RANK", "Only this worker's"},
                   {"flight-recorder", "DIR", "Instead, download PyTorch's record of collectives"},
                   JSON_FLAG),
    .examples =
        EXAMPLES({"Where was job 12 stuck?", "berth stacks 12"},
                 {"For PyTorch's torchfrtrace", "berth stacks 12 --flight-recorder traces"}),
    .run = show_stacks,
};
