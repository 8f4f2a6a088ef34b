/* Takes the local engine's place in the fuzzer, by having a local_engine_open() that is linked
 * first. Its containers are only names, so nothing that an input says is ever mounted or run. */
#pragma once

#include "engine/engine.h"

/* As if its command had exited. Does nothing unless it is running. */
void stand_in_engine_end(Engine *engine, WorkerId id);
