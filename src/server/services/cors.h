/* Lets pages of any origin call a service. That opens nothing: a request needs a token, which no
 * browser sends by itself, and cookies are not allowed. The replicas' own headers for this are
 * dropped in apps/headers.c, since a browser refuses an answer that has two. */
#pragma once

#include "http/server/server.h"

/* Before any response, so that a page can also read why it was refused. */
void cors_allow(HttpRequest *http);

/* Responds if the request is a browser's preflight, which never has a token. */
bool cors_answer_preflight(HttpRequest *http);
