/* The headers of a proxied request and of its answer. */
#pragma once

#include "http/relay/upstream.h"
#include "server/apps/origins.h"

/* Whether the request asks for a WebSocket. */
bool headers_ask_upgrade(const HttpRequest *request);

/* The lines for upstream_send_head(). `credential` is as in an Instance. */
char *headers_for_app(const Server *server, const HttpRequest *request, const AppOrigin *origin,
                      const char *credential);

/* Adds the app's to the response. */
void headers_pass_on(const Server *server, HttpRequest *request, const AppOrigin *origin,
                     const UpstreamHead *head);
