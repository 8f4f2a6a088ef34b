/* The life of one request, as libmicrohttpd's callbacks drive it. */
#pragma once

#include "http/server/server.h"

#include <microhttpd.h>

/* `options` must outlive the request. `target` is as it was sent. */
HttpRequest *request_new(const HttpServerOptions *options, struct MHD_Connection *connection,
                         const char *target);

/* Each returns false to hang up. The first call for a request is request_begin(). */
bool request_has_begun(const HttpRequest *request);
bool request_begin(HttpRequest *request, const char *method, const char *version);
bool request_body(HttpRequest *request, const void *piece, size_t size);
bool request_body_end(HttpRequest *request);

/* Whether it was answered while the client may still be sending. */
bool request_was_cut_short(const HttpRequest *request);

void request_free(HttpRequest *request);
