/* Makes an image of what a job has installed. */
#pragma once

#include "server/images/intake.h"
#include "server/jobs/job.h"

typedef struct {
    const char *layer_path; /* Optional: an OCI layer tar with whiteouts, which is only read. */
    const json_t *variables;
    const char *programs; /* A folder to put first on the PATH. */
} ImageAddition;

/* Stores the job's image with that on top. Blocks. Refuses the host image. Returns the API's
 * object.
 */
json_t *image_save(Server *server, Arrival *arrival, const Job *job, const ImageAddition *addition,
                   GError **error);
