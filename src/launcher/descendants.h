/* Every process below the launcher. None can leave: whether the launcher is process 1 or a
 * subreaper, orphans become its children. */
#pragma once

#include <stdbool.h>

/* False if the signal reached nobody. */
bool descendants_signal(int number);

/* Kills and reaps them all. SIGCHLD must be blocked. */
void descendants_kill(void);
