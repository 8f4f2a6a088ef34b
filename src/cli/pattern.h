/* Git's patterns, as gitignore(5) gives them. They match bytes, whatever the locale. */
#pragma once

#include <stdbool.h>

/* "*", "?" and "[...]" never match a slash; "**" between slashes matches any number of folders. */
bool pattern_matches(const char *pattern, const char *path);
