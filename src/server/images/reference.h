/* Image names, as Docker writes them. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "python:3.12" becomes "docker.io/library/python:3.12", and a missing tag is "latest". */
char *reference_complete(const char *name, GError **error);

/* Of a complete reference: "HOST" or "HOST:PORT". */
char *reference_registry(const char *reference);

bool registry_is_loopback(const char *registry);
