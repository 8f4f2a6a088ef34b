/* The launcher under the name KIT_LOGIN: what sshd does between a request and the user's shell. */
#pragma once

#include <stdbool.h>

bool login_is_called(const char *program);

/* Returns, with an exit code, only if it fails. */
int login_main(char **argv);
