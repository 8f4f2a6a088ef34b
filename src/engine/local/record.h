/* The file that tells the next server that a container was started. A folder without one is half
 * made or half removed. It is not synced: what it describes does not survive the machine. */
#pragma once

#include "engine/local/driver.h"

bool record_write(const Sandbox *sandbox, const char *image, GError **error);

/* False if there is none. Opens sandbox->init if it is still there. The caller frees *image, which
 * is NULL if a power cut has emptied the record. */
bool record_read(Sandbox *sandbox, char **image);

void record_remove(const Sandbox *sandbox);
