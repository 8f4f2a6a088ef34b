/* A temporary folder for one test, and files in it. Every failure ends the test. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef char Scratch;

Scratch *scratch_new(void);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Makes the folders on the way, and returns the path. */
char *scratch_path(const Scratch *scratch, const char *name);

void scratch_write(const Scratch *scratch, const char *name, const char *text);
bool scratch_has(const Scratch *scratch, const char *name);
void scratch_expect(const Scratch *scratch, const char *name, const char *text);
