/* Workers as plain processes of the server's own account, for where containers cannot be made. */
#pragma once

#include "engine/local/driver.h"

/* `tag` tells this server's workers from another's. Free it with g_free(). */
Driver *plain_driver_new(const char *tag);
