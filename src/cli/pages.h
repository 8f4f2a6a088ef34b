/* Reads a listing of the API through all its pages. */
#pragma once

#include "cli/api.h"

/* Takes one page's array, or NULL if it has none. It must not call the API, whose connection may be
 * busy with the next. */
typedef void PageHandler(json_t *items, void *data);

/* Stops after `limit` items, unless that is 0. */
bool pages_read(Cli *cli, const char *path, size_t limit, PageHandler *handle, void *data,
                GError **error);

/* The same, into one array. */
json_t *pages_collect(Cli *cli, const char *path, size_t limit, GError **error);
