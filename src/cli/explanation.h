/* The API's Explanation, of a job or of a dry run, as `why` and `--dry-run` print it. */
#pragma once

#include "base/json.h"

void explanation_print(const json_t *explanation);
