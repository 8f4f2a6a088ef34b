/* The routes for secrets. None of them returns a value. */
#pragma once

#include "server/api/call.h"

Handler list_secrets, put_secret, remove_secret;
