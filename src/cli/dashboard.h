/* The page that `berth top` makes of the site: {nodes, jobs}, as the map and the listing give them.
 */
#pragma once

#include "base/json.h"
#include "cli/screen.h"

#define DASHBOARD_JOB_FIELDS "id,name,user,gpus,worker_count,started_at,usage"

void dashboard_draw(GString *page, const json_t *site, PageSize size);
