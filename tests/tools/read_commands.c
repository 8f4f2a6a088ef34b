/* Reads calls of berth as berth does, and runs none. Each line of the input is a JSON list of one
 * call's words. Each line of the output is what is wrong with that call, or is empty. */
#include "cli/arguments.h"
#include "cli/commands/all.h"

#include <stdio.h>

int main(void)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, stdin) > 0) {
        g_autoptr(json_t) call = json_loads(line, 0, NULL);
        g_auto(GStrv) words = json_to_strv(call);
        g_autoptr(Arguments) arguments = arguments_new(&berth_command);
        g_autoptr(GError) error = NULL;
        bool is_whole = arguments_read(arguments, words, &error) &&
                        (arguments->wants_help || arguments_check(arguments, &error));
        puts(is_whole ? "" : error->message);
    }
    return 0;
}
