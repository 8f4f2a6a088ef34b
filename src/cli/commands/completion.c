/* The scripts know nothing of the commands: each asks `berth __complete`, so they never go stale.
 */
#include "cli/cli.h"
#include "cli/commands/all.h"

static const char bash_script[] =
    "# Completion for berth, in bash.\n"
    "_berth() {\n"
    "    local line words\n"
    "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
    "    [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')\n"
    "    COMPREPLY=()\n"
    "    while IFS= read -r line; do\n"
    "        line=${line%%$'\\t'*}\n"
    "        # Bash replaces only what follows the last colon or equals sign.\n"
    "        COMPREPLY+=(\"${line##*[:=]}\")\n"
    "    done < <(\"$1\" __complete -- \"${words[@]:1}\" 2>/dev/null)\n"
    "}\n"
    "complete -o default -F _berth berth\n";

static const char zsh_script[] =
    "#compdef berth\n"
    "_berth() {\n"
    "    local -a found\n"
    "    found=(${(f)\"$(${words[1]} __complete -- \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"})\n"
    "    found=(\"${(@)found//:/\\\\:}\")\n"
    "    found=(\"${(@)found/$'\\t'/:}\")\n"
    "    _describe berth found || _files\n"
    "}\n"
    "if [[ ${funcstack[1]} == _berth ]]; then _berth \"$@\"; else compdef _berth berth; fi\n";

static const char fish_script[] =
    "# Completion for berth, in fish.\n"
    "function __berth_complete\n"
    "    set -l words (commandline -opc)\n"
    "    set -l current (commandline -ct)\n"
    "    set -l program $words[1]\n"
    "    set -e words[1]\n"
    "    $program __complete -- $words \"$current\" 2>/dev/null | string match -e ''\n"
    "    or __fish_complete_path \"$current\"\n"
    "end\n"
    "complete -c berth -f -a '(__berth_complete)'\n";

static bool print_script(Cli *cli, GError **error G_GNUC_UNUSED)
{
    const char *shell = arguments_operand(cli->arguments, 0);
    fputs(g_str_equal(shell, "bash")  ? bash_script
          : g_str_equal(shell, "zsh") ? zsh_script
                                      : fish_script,
          stdout);
    return true;
}

const Command completion_command = {
    .name = "completion",
    .summary = "Print the script that completes commands, flags and job ids",
    .operands = "bash|zsh|fish",
    .description = "An installed berth has these in place already.",
    .examples = EXAMPLES({"In ~/.bashrc", "eval \"$(berth completion bash)\""},
                         {"In ~/.zshrc, after compinit", "eval \"$(berth completion zsh)\""},
                         {"In ~/.config/fish/config.fish", "berth completion fish | source"}),
    .run = print_script,
};
