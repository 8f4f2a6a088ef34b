/* The routes for readings. */
#pragma once

#include "server/api/call.h"

Handler get_site_series, get_node_series, get_job_series;
Handler list_findings, get_map, get_metrics;
