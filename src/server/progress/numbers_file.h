/* A job's Numbers on disk: the file `numbers` beside its logs, replaced whole. */
#pragma once

#include "server/progress/numbers.h"

GBytes *numbers_encode(const Numbers *numbers);

/* `folder` is the job's among the logs. */
bool numbers_save(const char *folder, GBytes *encoded, GError **error);

/* Empty ones if there is no file. */
Numbers *numbers_load(const char *folder, GError **error);
