/* Which files stay out of an image's build: those that its .containerignore, or else its
 * .dockerignore, lists. Unlike git's, these patterns all start at the top, and an exception can
 * reach into a folder that is left out. The builder applies them again. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct DockerIgnore DockerIgnore;

/* `dockerfile` is relative to `top`, and is kept whatever the patterns say. */
DockerIgnore *docker_ignore_new(const char *top, const char *dockerfile, GError **error);

/* `path` is relative to the top. A folder is kept if something in it might be. */
bool docker_ignore_leaves_out(const DockerIgnore *ignore, const char *path, bool is_folder);

void docker_ignore_free(DockerIgnore *ignore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DockerIgnore, docker_ignore_free)
