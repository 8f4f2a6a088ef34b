/* The key `build` of a job that makes an image from a Dockerfile among its uploaded files. */
#pragma once

#include "base/fields.h"

/* Its command, which the kit of every worker has. */
#define BUILD_COMMAND "/.berth/bin/berth", "builder"

/* Tells that command what to do: the JSON of `build`, with the owner's `uid`, the names of
 * the `secrets`, and the site's `insecure_registries`. */
#define BUILD_ORDER_VARIABLE "BERTH_BUILD_ORDER"

#define BUILD_DEFAULT_FILE "Dockerfile"

/* Into a json_t * slot: an object with `image`, and perhaps `dockerfile`, `target`, `registry` and
 * `args`, which is an object of strings. */
FieldReader field_build;
