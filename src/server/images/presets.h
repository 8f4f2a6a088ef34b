/* The catalogue: short names for the images that a site recommends. A preset's image is in an
 * outside registry or among the site's own. Where the site has a copy, jobs get that. */
#pragma once

#include "base/document.h"
#include "db/pool.h"
#include "db/writer.h"

/* These three give the API's object. */
json_t *preset_from_row(Db *db, Rows *row, GError **error);
json_t *preset_find(Db *db, const char *name, GError **error);
json_t *preset_read(DbPool *readers, const char *name, GError **error);

/* Lays the keys `title` and `image` of `changes` over the preset, or makes it of them. */
bool preset_store(Txn *txn, const char *name, const Document *changes, GError **error);

bool preset_check_name(const char *name, GError **error);
bool preset_image_is_sites(const char *image);

/* The name under which its copy is first stored. */
char *preset_copy_name(const char *name);
