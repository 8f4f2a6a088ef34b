/* Which files stay out of a snapshot: those that git would ignore, without needing git.
 *
 * The rules are those of .git/info/exclude and of every .gitignore from the repository's top down,
 * and then those of every .berthignore, which win. A repository within, such as a submodule, has
 * only its own git rules. Git's index is not read, so a file added by force is still ignored. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Ignore Ignore;

/* For the tree under `top`, a real path. If the rules above it ignore all of it, they are dropped:
 * whoever runs a job there means those files. */
Ignore *ignore_new(const char *top, GError **error);

/* Ask in the order of a walk, and do not enter folders that are ignored. `path` is relative to the
 * top. A folder that is kept has its rules read. */
bool ignore_judge(Ignore *ignore, const char *path, bool is_folder, bool *ignored, GError **error);

void ignore_free(Ignore *ignore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ignore, ignore_free)
