/* The limit on open files, whose usual soft value of 1024 is too low for a daemon. */
#pragma once

/* Lets this process open as many files as it may. */
void file_limit_raise(void);
