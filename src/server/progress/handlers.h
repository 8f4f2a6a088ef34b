/* The route for a job's own numbers. */
#pragma once

#include "server/api/call.h"

Handler get_curves;
