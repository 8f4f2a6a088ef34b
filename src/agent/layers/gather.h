/* Reads what the tenant has changed in a writable layer, as an OCI layer.
 *
 * The runtime and the agent write there too: mount points, /etc/passwd, links to the node's GPU
 * driver. Those are root's, and are left out. The tenant may be at work meanwhile, and no link is
 * ever followed. `uppers` is of Upper. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns a text that changes whenever the layer does, having read no file's contents. */
char *gather_survey(const GArray *uppers, int64_t *size_bytes, GError **error);

/* Writes a plain tar to a blocking descriptor. */
bool gather_pack(const GArray *uppers, int fd, GError **error);
