/* A temporary folder for one test, and files in it. Every failure ends the test. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Its real path. */
typedef char Scratch;

Scratch *scratch_new(void);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

int scratch_open(const Scratch *scratch);

/* Makes the folders on the way, and returns the path. */
char *scratch_path(const Scratch *scratch, const char *name);

void scratch_write(const Scratch *scratch, const char *name, const char *text);
bool scratch_has(const Scratch *scratch, const char *name);
void scratch_expect(const Scratch *scratch, const char *name, const char *text);

/* Runs a line of sh in the folder, which must succeed, and gives its output. */
char *scratch_shell(const Scratch *scratch, const char *script);
