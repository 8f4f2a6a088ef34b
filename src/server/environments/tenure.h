/* When an environment is warned and stopped, for its age or for idleness. Pure. */
#pragma once

#include "base/document.h"
#include "server/environments/environment.h"
#include "wire/reading.h"

/* A limit of 0 is none. */
typedef struct {
    int64_t max_age_s;
    int64_t idle_after_s;
    int stops_idle; /* Else it only warns. */
    int64_t idle_cpu_milli;
    int64_t notice_s;
    int64_t max_extension_s;
} Tenure;

/* What the document leaves out gets its default. */
bool tenure_read(const Document *document, Tenure *tenure, GError **error);
json_t *tenure_to_json(const Tenure *tenure);

typedef struct {
    Warning warning;
    int64_t stops_ms; /* 0 if it will not be stopped. */
} Standing;

typedef struct {
    int64_t started_ms, active_ms, extended_ms;
    Standing standing; /* As last judged. */
} Tenancy;

/* No stop comes without its notice, even under a policy that has just been set. */
Standing tenure_judge(const Tenure *tenure, const Tenancy *tenancy, int64_t now_ms);

/* Recent use, in which a program that merely wakes now and then is lost. All start at 0. */
typedef struct {
    double cpus, gpu_percent, bytes_per_s;
} Effort;

/* Takes in a reading that covers `elapsed_ms`, and says whether the environment is at work. So it
 * is if the reading is missing. `cpu_milli` is what it may use. */
bool effort_add(Effort *effort, const Tenure *tenure, const Reading *reading, int64_t elapsed_ms,
                int64_t cpu_milli);
