/* How a command is described. Parsing, help, suggestions, completion and manual pages are all
 * derived from these descriptions, so a new command is one file in commands/ and a line in
 * commands/all.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Cli Cli;
typedef struct Command Command;
typedef struct Resource Resource;

/* A placeholder says what a value is: "N" must be a whole number, "DURATION" a duration and "a|b"
 * one of those words. Others such as JOB, USER or FILE choose how it is completed (see
 * commands/complete.c). */
typedef struct {
    const char *name;
    const char *placeholder; /* NULL for a switch. */
    const char *help;
    char letter;
    bool repeats;    /* Otherwise the last one counts. */
    const char *key; /* Where it goes in a request's body, if it goes there as it is. */
} Flag;

typedef struct {
    const char *purpose;
    const char *line;
} Example;

/* A flag that people look for in one command, and that another has. */
typedef struct {
    const char *flag;
    const char *advice;
} Referral;

/* A failure is printed by main() and exits with 1, or with 2 after fail_usage(). */
typedef bool CommandHandler(Cli *cli, GError **error);

struct Command {
    const char *name;
    const char *summary;
    /* Placeholders: "JOB" is needed, "[JOB]" optional and "JOB..." one or more. A closing
     * "[-- COMMAND...]" takes all that is left, flags included. */
    const char *operands;
    const char *description; /* Optional. A line break parts paragraphs. */
    const char *synonyms;    /* What other tools call it, with spaces between; for suggestions. */
    const Flag *flags;       /* This and the other lists end with an empty entry. */
    const Example *examples;
    const Referral *referrals;
    const Command *const *verbs; /* Instead of `run`. */
    CommandHandler *run;
    const Resource *resource; /* For the handlers of resource.h. */
    bool hidden;
    bool own_options; /* All that follows its name is left as the program's words, --help too. */
};

#define FLAGS(...) ((const Flag[]){__VA_ARGS__, {0}})
#define EXAMPLES(...) ((const Example[]){__VA_ARGS__, {0}})
#define VERBS(...) ((const Command *const[]){__VA_ARGS__, NULL})

/* clang-format off */
#define JSON_FLAG {"json", NULL, "Print JSON"}
/* clang-format on */

#define PRIORITIES "normal|high|highest|urgent"

const Command *command_find_verb(const Command *command, const char *name);
const Flag *command_find_flag(const Command *command, const char *name);
const Flag *command_find_letter(const Command *command, char letter);

/* The verb or the flag that a mistyped word most likely stands for, or NULL. */
const char *command_suggest_verb(const Command *command, const char *word);
const char *command_suggest_flag(const Command *command, const char *word);

/* The placeholder, without brackets and dots, of the operand at `index`; NULL if there is none. */
char *command_operand(const Command *command, guint index);
guint command_operands_needed(const Command *command);
bool command_takes_program(const Command *command);

/* What follows the command's name in a usage line, such as "[FLAGS] JOB...". */
char *command_synopsis(const Command *command);
