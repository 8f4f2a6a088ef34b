/* Links that sign a browser in. */
#pragma once

#include "cli/cli.h"

/* clang-format off */
#define NO_BROWSER_FLAG {"no-browser", NULL, "Only print the link"}
/* clang-format on */

/* Prints it and, on a terminal with a display, opens it. */
void browser_offer_link(const Cli *cli, const char *link);
