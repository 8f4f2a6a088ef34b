/* Every process below the launcher. None can leave: whether the launcher is process 1 or a
 * subreaper, orphans become its children. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False if the signal reached nobody. */
bool descendants_signal(int number);

/* Signals those of `top` and its descendants that have a handler for it, which spares a shell above
 * the program that is meant. If none has, it goes to the process group that `top` leads. */
void descendants_warn(pid_t top, int number);

/* Kills and reaps them all. SIGCHLD must be blocked. */
void descendants_kill(void);
