/* Image names, as Docker writes them. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define IMAGE_PATH_SIZE 448
#define IMAGE_TAG_SIZE 129

/* "python:3.12" becomes "docker.io/library/python:3.12", and a missing tag is "latest". */
char *reference_complete(const char *name, GError **error);

/* Of a complete reference: "HOST" or "HOST:PORT". */
char *reference_registry(const char *reference);

bool registry_is_loopback(const char *registry);

/* A name in Berth's own registry, whole or without its owner. */
typedef struct {
    char path[IMAGE_PATH_SIZE];
    char tag[IMAGE_TAG_SIZE];    /* "latest" if none is given, and "sha256-HEX" for a digest. */
    char digest[IMAGE_TAG_SIZE]; /* Or "". */
} ImageName;

bool image_name_parse(const char *text, ImageName *name, GError **error);
