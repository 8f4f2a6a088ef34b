#pragma once

#include "server/api/call.h"

Handler list_apps, open_app;
