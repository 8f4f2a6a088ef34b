/* Merges the `containerEdits` of a CDI file into an OCI config, which neither runtime does. */
#pragma once

#include "base/json.h"

/* `edits` may be NULL. Fails if a device or a file that it names is not on the machine. */
bool cdi_edits_apply(const json_t *edits, json_t *config, GError **error);
