/* A temporary folder for one test, removed with its scope. Paths are relative to it. */
#pragma once

#include <glib.h>

typedef struct {
    char *path; /* Real. */
    int fd;
} Scratch;

Scratch *scratch_new(void);

/* Makes the folders on the way too. */
void scratch_write(const Scratch *scratch, const char *path, const char *text);

/* Runs a line of sh in the folder, which must succeed, and gives its output. */
char *scratch_shell(const Scratch *scratch, const char *script);

void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)
