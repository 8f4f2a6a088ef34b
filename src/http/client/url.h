/* A server's address, checked and in one spelling, so that two of them can be compared. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *text;      /* "https://host:port/prefix", with no slash at the end. */
    char *authority; /* "host:port" */
    char *prefix;    /* Empty unless a proxy serves Berth under a path. */
    bool secure;
    bool loopback;
} ServerUrl;

/* A text with no scheme means https. Plain http is refused unless the host is loopback. */
ServerUrl *server_url_parse(const char *text, GError **error);

void server_url_free(ServerUrl *url);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ServerUrl, server_url_free)
