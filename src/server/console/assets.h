/* The console's files, which web/build.js writes into berthd. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t size;
} AssetBody;

typedef struct {
    const char *path;
    const char *type;
    const char *tag; /* For ETag. */
    AssetBody plain, gzipped;
} Asset;

/* Ends with an entry that has no path. */
extern const Asset console_assets[];
