/* The route for live updates. */
#pragma once

#include "server/api/call.h"

Handler follow_changes;
