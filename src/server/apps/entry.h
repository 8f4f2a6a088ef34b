/* Who gets in at an app's origin: a browser by its pass, and a script by its token. */
#pragma once

#include "server/api/call.h"
#include "server/apps/origins.h"

/* The one path of an origin that is not the app's. It takes `ticket`, and `path` to go on to. */
#define ENTRY_PATH "/.berth/enter"

/* Whether an Authorization header is for Berth rather than for the app. */
bool entry_is_berths_token(const char *authorization);

/* Whether a browser that is sent there stays at its origin. `path` may be NULL. */
bool entry_is_own_path(const char *path);

/* Answers a request for ENTRY_PATH, or fails as ERROR_UNAUTHENTICATED. */
bool entry_admit_browser(Call *call, const AppOrigin *origin, GError **error);

/* Finds out who calls, and requires the right to operate the origin's job. It leaves the call as
 * gate_keep_watch() does. */
bool entry_check(Call *call, const AppOrigin *origin, GError **error);
