/* A connection to one Berth server, kept alive between requests. One thread at a time may use it.
 * A failure to connect, or a connection that drops, is ERROR_UNAVAILABLE. */
#pragma once

#include "http/websocket.h"

typedef struct HttpClient HttpClient;

typedef struct {
    const char *url;   /* "https://host:port"; plain http:// is refused unless it is loopback. */
    const char *token; /* Optional. */
    /* Optional PEM. Then only this certificate, or one that it signed, is accepted. */
    const char *pinned_certificate;
} HttpClientOptions;

HttpClient *http_client_new(const HttpClientOptions *options, GError **error);

/* Opens a WebSocket on a connection of its own. A refusal becomes the server's error. */
WebSocket *http_client_websocket(HttpClient *client, const char *path, GError **error);

void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)
