/* Saves the layers of running environments in the background, one at a time, so that the loss of a
 * node costs little. For one thread. */
#pragma once

#include "server/server.h"

typedef struct Autosave Autosave;

Autosave *autosave_new(Server *server);

/* Unless it is at work, begins on whichever of these Environments is longest overdue. */
void autosave_consider(Autosave *autosave, const GPtrArray *running, int64_t now_ms);

void autosave_free(Autosave *autosave);
