/* The routes for jobs. */
#pragma once

#include "server/api/call.h"

Handler submit_job, clone_job;
Handler list_jobs, get_job, list_job_events;
Handler stop_job, restart_job, remove_job, share_job, unshare_job;
Handler exec_in_job;
