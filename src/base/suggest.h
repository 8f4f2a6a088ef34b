/* "Did you mean" for mistyped keys, flags and commands. */
#pragma once

/* The member of a NULL-terminated list that `word` most likely stands for, or NULL. */
const char *suggest(const char *word, const char *const *known);
