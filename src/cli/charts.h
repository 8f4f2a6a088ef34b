/* The page that `berth top` makes of the API's series: a line for each, with a sparkline. */
#pragma once

#include "base/json.h"
#include "cli/screen.h"

void charts_draw(GString *page, const json_t *answer, PageSize size);
