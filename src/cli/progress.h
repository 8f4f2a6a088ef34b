/* One line on stderr that counts bytes. It shows only on a terminal, and is wiped at the end. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Progress Progress;

/* `total_bytes` is negative if it is not known. */
Progress *progress_new(const char *label, int64_t total_bytes);

/* Takes a Progress, in the form that HttpStream asks for. */
void progress_update(void *data, int64_t bytes);

void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)
