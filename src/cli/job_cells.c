#include "cli/job_cells.h"

#include "base/clock.h"

void cell_job_runtime(GString *cell, const json_t *job, const char *key G_GNUC_UNUSED)
{
    const char *started = json_get_text(job, "started_at");
    const char *finished = json_get_text(job, "finished_at");
    int64_t start_ms = 0, end_ms = clock_now_ms();
    if (started && clock_parse(started, &start_ms) &&
        (!finished || clock_parse(finished, &end_ms))) {
        cell_append_duration(cell, (end_ms - start_ms) / 1000);
    }
}

void cell_job_mode(GString *cell, const json_t *job, const char *key G_GNUC_UNUSED)
{
    bool simulated = json_get_bool(job, "simulated");
    g_string_append(cell, simulated ? "simulated" : "");
    if (json_get_bool(job, "single_user")) {
        g_string_append(cell, simulated ? ", single-user" : "single-user");
    }
}
