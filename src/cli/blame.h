/* The server refuses a body with "line 3: gpus: ...". The user never saw that body, so commands
 * take the message apart and name a flag, or a line of the user's own file, instead. */
#pragma once

/* The message without its "line N: ", if it has one. */
const char *blame_skip_line(const char *message);

/* NULL if the message blames no key. Otherwise *complaint, if asked for, is what follows it. */
char *blame_find_key(const char *message, const char **complaint);
