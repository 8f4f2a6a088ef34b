/* What the proxy answers in place of an app: a page for a browser, and the API's error otherwise.
 */
#pragma once

#include "server/apps/origins.h"

/* `origin` and the app's `output` may be NULL. */
void notice_of_error(HttpRequest *request, const AppOrigin *origin, const GError *error,
                     const char *output);

/* The page loads itself again until the app is there. */
void notice_of_waiting(HttpRequest *request, const char *holdup, const char *output);
