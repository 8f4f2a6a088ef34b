/* Serves the web console. Its files are the same for everyone, so they need no sign-in. */
#pragma once

#include "http/server/server.h"

/* Responds and returns true if the request is for one of its files or views. */
bool console_respond(HttpRequest *request);
