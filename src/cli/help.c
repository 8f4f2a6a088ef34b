#include "cli/help.h"

#include <string.h>

enum {
    LINE_WIDTH = 80,
    VERB_WIDTH = 14,
    FLAG_WIDTH = 28,
};

/* Continues the current line, which already holds `indent` characters. */
static void append_wrapped(GString *text, const char *paragraph, size_t indent)
{
    g_auto(GStrv) words = g_strsplit(paragraph, " ", -1);
    size_t column = indent;
    for (char **word = words; *word; word++) {
        if (column > indent && column + 1 + strlen(*word) > LINE_WIDTH) {
            g_string_append_printf(text, "\n%*s", (int)indent, "");
            column = indent;
        }
        g_string_append_printf(text, "%s%s", column > indent ? " " : "", *word);
        column += (column > indent) + strlen(*word);
    }
    g_string_append_c(text, '\n');
}

static void append_term(GString *text, const char *term, const char *meaning, size_t width)
{
    if (strlen(term) + 4 > width) {
        g_string_append_printf(text, "  %s\n%*s", term, (int)width, "");
    } else {
        g_string_append_printf(text, "  %-*s", (int)width - 2, term);
    }
    append_wrapped(text, meaning, width);
}

static void append_flag(GString *text, const Flag *flag)
{
    char letter[] = {'-', flag->letter, ',', '\0'};
    g_autofree char *term = g_strdup_printf("%3s --%s %s", flag->letter ? letter : "", flag->name,
                                            flag->placeholder ? flag->placeholder : "");
    g_autofree char *meaning = g_strconcat(flag->help, flag->repeats ? " (repeatable)" : "", NULL);
    append_term(text, g_strchomp(term), meaning, FLAG_WIDTH);
}

static void append_examples(GString *text, const Example *examples)
{
    for (const Example *example = examples; example && example->line; example++) {
        g_string_append_printf(text, "%s  # %s\n  %s\n",
                               example == examples ? "\nExamples:\n" : "\n", example->purpose,
                               example->line);
    }
}

char *help_format(const Command *command, const char *title)
{
    GString *text = g_string_new("");
    g_autofree char *synopsis = command->verbs ? g_strdup("COMMAND") : command_synopsis(command);
    g_string_printf(text, "%s.\n\nUsage: %s%s%s\n", command->summary, title, *synopsis ? " " : "",
                    synopsis);
    g_auto(GStrv) paragraphs =
        g_strsplit(command->description ? command->description : "", "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        g_string_append_c(text, '\n');
        append_wrapped(text, *paragraph, 0);
    }
    g_string_append(text, command->verbs ? "\nCommands:\n" : "");
    for (const Command *const *verb = command->verbs; verb && *verb; verb++) {
        if (!(*verb)->hidden) {
            append_term(text, (*verb)->name, (*verb)->summary, VERB_WIDTH);
        }
    }
    g_string_append(text, command->flags ? "\nFlags:\n" : "");
    for (const Flag *flag = command->flags; flag && flag->name; flag++) {
        append_flag(text, flag);
    }
    append_examples(text, command->examples);
    if (command->verbs) {
        g_string_append_printf(text, "\n\"%s COMMAND --help\" tells more, with examples.\n", title);
    }
    return g_string_free(text, false);
}
