/* What --help prints. */
#pragma once

#include "cli/command.h"

/* `title` is how the command is called, such as "berth user create". */
char *help_format(const Command *command, const char *title);
