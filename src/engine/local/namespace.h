/* Work in a new mount or network namespace, with the whole of GLib at hand and no fork. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool NamespaceTask(void *data, GError **error);

/* Runs the task on a thread of its own in the new namespaces that `clone_flags` name, and waits for
 * it. They last for as long as a child or a descriptor refers to them, so a crash leaves nothing to
 * clean up. New mounts stay inside. The task must not use thread pools, whose threads it would
 * take along. */
bool namespace_run(int clone_flags, NamespaceTask *task, void *data, GError **error);
