#include "cli/help.h"
#include "cli/cli.h"
#include "cli/commands/all.h"

static bool help(Cli *cli, GError **error)
{
    char *words[] = {(char *)arguments_operand(cli->arguments, 0),
                     (char *)arguments_operand(cli->arguments, 1), NULL};
    g_autoptr(Arguments) subject = arguments_new(cli->root);
    if (!arguments_read(subject, words, error)) {
        return false;
    }
    g_autofree char *text = help_format(subject->command, subject->title);
    fputs(text, stdout);
    return true;
}

const Command help_command = {
    .name = "help",
    .summary = "Explain a command",
    .operands = "[COMMAND] [VERB]",
    .examples = EXAMPLES({"The same as berth user create --help", "berth help user create"}),
    .run = help,
};
