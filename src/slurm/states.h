/* The names of the states that Slurm's jobs can have. Berth's jobs never enter some of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The next two take a long name. */
const char *slurm_state_code(const char *name);
bool slurm_state_is_final(const char *name);

/* The long names for a list of them with commas between. Empty for "all". */
GStrv slurm_states_parse(const char *list, GError **error);
