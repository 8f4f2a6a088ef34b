/* The scheduler's amounts as the API shows them. */
#pragma once

#include "base/json.h"
#include "sched/resources.h"

/* The schema Amounts. */
json_t *amounts_to_json(Resources amounts);
