/* What nearly every file includes. No file may count on it: only sanitized builds have it. */
#include <glib.h>
#include <jansson.h>
