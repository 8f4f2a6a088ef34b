#include "cli/commands/exec.h"

#include "cli/commands/all.h"
#include "cli/job.h"
#include "cli/terminal.h"

#include <unistd.h>

bool exec_in_job(Cli *cli, int64_t id, GError **error)
{
    static char *const shell[] = {"sh", "-c", "command -v bash >/dev/null && exec bash; exec sh",
                                  NULL};
    const Arguments *arguments = cli->arguments;
    if (!arguments_exclude(arguments, "tty", "no-tty", error)) {
        return false;
    }
    bool tty = arguments_have(arguments, "tty") || (!arguments_have(arguments, "no-tty") &&
                                                    isatty(STDIN_FILENO) && isatty(STDOUT_FILENO));
    g_autofree char *path = api_path("/jobs/%" PRId64 "/exec?worker=%" PRId64, id,
                                     arguments_number(arguments, "worker", 0));
    g_autoptr(WebSocket) socket = api_websocket(cli, path, error);
    return socket && terminal_attach(socket, arguments->program ? arguments->program : shell, tty,
                                     &cli->exit_code, error);
}

static bool exec(Cli *cli, GError **error)
{
    int64_t id = 0;
    return job_find(cli, arguments_operand(cli->arguments, 0), &id, error) &&
           exec_in_job(cli, id, error);
}

const Command exec_command = {
    .name = "exec",
    .summary = "Run a command or a shell inside a running job",
    .operands = "JOB [-- COMMAND...]",
    .description = "The command gets your stdin, and a terminal if you are on one. Exits with its "
                   "exit code. Disconnecting ends the command, not the job.",
    .synonyms = "ssh shell enter",
    .flags = FLAGS(TERMINAL_FLAGS, {"worker", "N", "In this worker, instead of worker 0"}),
    .examples = EXAMPLES({"Look around", "berth exec 12"},
                         {"Check on the GPUs", "berth exec 12 -- nvidia-smi"}),
    .run = exec,
};
