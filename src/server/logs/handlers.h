/* The routes for jobs' output. */
#pragma once

#include "server/api/call.h"

Handler get_log, get_log_part, read_log_lines, get_log_window, find_in_log;
