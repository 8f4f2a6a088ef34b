/* The cells that `ls`, `show`, `queue` and `top` derive from a job. */
#pragma once

#include "cli/cells.h"

/* How long the latest attempt has run. */
CellWriter cell_job_runtime;

/* "simulated", "single-user", both, or nothing. */
CellWriter cell_job_mode;

/* "2", or for a gang of four "4x2". */
CellWriter cell_job_gpus;

/* From the job's own numbers; each is empty if it has reported none that apply. */
CellWriter cell_job_percentage, cell_job_progress, cell_job_expected_end, cell_job_numbers;
