/* The cells that `ls` and `show` derive from a job. */
#pragma once

#include "cli/cells.h"

/* How long the latest attempt has run. */
CellWriter cell_job_runtime;

/* "simulated", "single-user", both, or nothing. */
CellWriter cell_job_mode;
