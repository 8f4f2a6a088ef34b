/* Carries each HTTP request through the API: route, admit, receive, handle. */
#pragma once

#include "http/server/server.h"

/* Its data is the Server. */
extern const HttpHandler api_handler;
