/* The site's policy for environments, as it is stored. */
#pragma once

#include "server/environments/tenure.h"

bool policy_load_tenure(Db *db, Tenure *tenure, GError **error);
