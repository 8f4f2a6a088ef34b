/* The requests that the server turns away itself, before any handler sees them. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>
#include <stdint.h>

/* Refuses a request that a proxy in front of us could delimit or route differently than we do,
 * several kinds of which libmicrohttpd lets through. Sets *length, to -1 if the body is chunked. */
bool refusal_check_framing(struct MHD_Connection *connection, const char *version, int64_t *length,
                           GError **error);

/* An error as the API's JSON. */
char *refusal_body(ErrorCode code, const char *message);
