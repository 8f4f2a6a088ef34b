#include "cli/job_cells.h"

#include "base/clock.h"
#include "cli/output.h"

enum {
    BAR_WIDTH = 30
};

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

void cell_job_gpus(GString *cell, const json_t *job, const char *key)
{
    int64_t workers = json_get_integer(job, "worker_count");
    if (workers > 1) {
        g_string_append_printf(cell, "%" G_GINT64_FORMAT "x", workers);
    }
    cell_value(cell, job, key);
}

static json_t *progress_of(const json_t *job)
{
    return json_object_get(job, "progress");
}

/* Of `whole`, rounded down so that only the last step fills it. Negative if it is not known. */
static int part_done(const json_t *job, int whole)
{
    int64_t step = json_get_integer(progress_of(job), "step");
    int64_t total = json_get_integer(progress_of(job), "total_steps");
    return total > 0 ? (int)(CLAMP(step, 0, total) * whole / total) : -1;
}

void cell_job_percentage(GString *cell, const json_t *job, const char *key G_GNUC_UNUSED)
{
    int percent = part_done(job, 100);
    if (percent >= 0) {
        g_string_append_printf(cell, "%s%d%%", cell->len ? ", " : "", percent);
    }
}

void cell_job_progress(GString *cell, const json_t *job, const char *key G_GNUC_UNUSED)
{
    int filled = part_done(job, BAR_WIDTH);
    if (filled >= 0) {
        g_autofree char *done = g_strnfill(filled, '#');
        g_string_append_printf(cell, "[%-*s] %d%%", BAR_WIDTH, done, part_done(job, 100));
    }
    if (json_has_value(progress_of(job), "step")) {
        g_string_append(cell, filled >= 0 ? ", step " : "step ");
        cell_value(cell, progress_of(job), "step");
        g_string_append(cell, filled >= 0 ? " of " : "");
        cell_value(cell, progress_of(job), "total_steps");
    }
}

void cell_job_expected_end(GString *cell, const json_t *job, const char *key)
{
    int64_t end_ms = 0;
    if (!clock_parse(json_get_text(progress_of(job), key) ?: "", &end_ms)) {
        return;
    }
    cell_time(cell, progress_of(job), key);
    int64_t left_s = (end_ms - clock_now_ms()) / 1000;
    if (left_s > 0) {
        g_string_append(cell, ", in about ");
        cell_append_duration(cell, left_s);
    }
}

void cell_job_numbers(GString *cell, const json_t *job, const char *key)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(progress_of(job), key), name, value) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(cell, cell->len ? " " : "");
        text_append_clean(cell, name);
        g_string_append_printf(
            cell, "=%s",
            json_is_number(value)
                ? g_ascii_formatd(digits, sizeof digits, "%.6g", json_number_value(value))
                : "nan");
    }
}
