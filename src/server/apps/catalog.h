/* The apps that a site offers: the presets, and those of its configuration. */
#pragma once

#include "base/fields.h"

#define APP_NAME_MAX 30
#define NO_HEARTBEAT (-1)

/* docs/apps.md explains these. The texts from `credential` on may be NULL. */
typedef struct {
    char *name, *title;
    GStrv command;
    json_t *env;
    int64_t port; /* 0 for any that is free. */
    int64_t heartbeat_bytes;
    bool viewer, enabled;
    char *credential;
    char *ready_path, *busy_path;
    GRegex *busy_pattern;
} App;

/* The presets, as an array of App. */
GPtrArray *catalog_new(void);

/* Lays a list of apps over the catalog in the slot, key by key where the names are the same. */
FieldReader field_apps;

/* Reads what a user asks to open. Sets *app, or else leaves that NULL and sets *port. */
bool catalog_choose(const GPtrArray *catalog, const char *wanted, const App **app, int *port,
                    GError **error);
