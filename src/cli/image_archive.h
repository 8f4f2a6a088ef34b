/* Images that are files on this machine, as `docker save` and skopeo write them. */
#pragma once

#include "cli/api.h"

/* The path within a reference such as "./x.tar" or "oci-archive:PATH"; NULL if it names no file. */
const char *image_archive_path(const char *reference);

/* Imports the file, unless the server has these very bytes under that name. With a `name` of NULL,
 * one is made from the contents. Gives the image. */
json_t *image_archive_import(Cli *cli, const char *path, const char *name, GError **error);
