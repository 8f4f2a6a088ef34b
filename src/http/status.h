/* The one table that relates errors to HTTP, used in both directions. */
#pragma once

#include "base/error.h"

int http_status_for(ErrorCode code);

/* The API's word for it, such as "not_found". */
const char *http_error_name(ErrorCode code);

ErrorCode http_error_for(int status);
