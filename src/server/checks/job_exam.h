/* An exam of a job's attempt that outlasts an agent's restart. */
#pragma once

#include "server/checks/exam.h"

/* Runs the checks, and after an interruption runs them again a few times. With `containers` it
 * waits for the agents for as long as the job stays as it is; otherwise for a few seconds. */
Exam *job_exam_insist(Server *server, Job *job, bool containers, GError **error);
