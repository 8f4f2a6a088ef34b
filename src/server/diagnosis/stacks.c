#include "server/diagnosis/stacks.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "base/variables.h"
#include "server/debugging/chorus.h"
#include "server/diagnosis/rulebook.h"
#include "server/logs/archive.h"
#include "server/site/state_folder.h"
#include "wire/kit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum {
    WAIT_MS = 15000,
    ATTEMPTS_KEPT = 3,
    TEXT_BYTES_MAX = 128 << 10,
    HEADING_BYTES_MAX = 64,
    DUMPS_OF_WORKER_MAX = 64,
    DUMP_BYTES_OF_WORKER_MAX = 64 << 20,
    DUMP_BYTES_MAX = 1 << 30,
};

void stacks_add_variables(const JobSpec *spec, const char *spool, json_t *variables)
{
    if (!job_spec_restarts_on(spec, KIND_HANG) && !job_spec_keep_alive_s(spec) &&
        !spec->hang_after_s) {
        return;
    }
    variables_set_text(variables, "PYTHONFAULTHANDLER", "1");
    variables_set_text(variables, "TORCH_NCCL_TRACE_BUFFER_SIZE", "2000");
    variables_set_text(variables, "TORCH_NCCL_DUMP_ON_TIMEOUT", "1");
    json_object_set_new(variables, "TORCH_NCCL_DEBUG_INFO_PIPE_FILE",
                        json_sprintf("%s/" KIT_FLIGHT_PIPE, spool));
    json_object_set_new(variables, "TORCH_NCCL_DEBUG_INFO_TEMP_FILE",
                        json_sprintf("%s/" KIT_FLIGHT_DUMP, spool));
}

char *stacks_path(const Server *server, int64_t job, int attempt)
{
    return state_path(server->state, "logs/%" PRId64 "/stacks/%d", job, attempt);
}

/* Returns the latest attempt, and removes the earliest if `kept` is not 0 and there are more. */
static int survey(const Server *server, int64_t job, guint kept)
{
    g_autofree char *first = stacks_path(server, job, 1), *path = g_path_get_dirname(first);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    int earliest = G_MAXINT, latest = 0;
    guint count = 0;
    for (const char *name; folder && (name = g_dir_read_name(folder)); count++) {
        int attempt = (int)g_ascii_strtoll(name, NULL, 10);
        earliest = MIN(earliest, attempt);
        latest = MAX(latest, attempt);
    }
    if (kept && count > kept) {
        g_autofree char *oldest = stacks_path(server, job, earliest);
        tree_remove(oldest, NULL);
    }
    return latest;
}

int stacks_latest_attempt(const Server *server, int64_t job)
{
    return survey(server, job, 0);
}

/* One worker's `berth-job flight-recorder`, which is not trusted. */
typedef struct {
    char heading[HEADING_BYTES_MAX];
    size_t heading_size;
    int file;
    int64_t left_bytes, claimed_bytes;
    int files;
    bool refused;
} Dump;

typedef struct {
    Server *server;
    const Job *job;
    char *folder;
    GString **texts;
    Dump *dumps;
    int64_t dumped_bytes;
} Harvest;

static bool begin_file(Harvest *harvest, Dump *dump)
{
    g_autofree char *heading = g_strndup(dump->heading, dump->heading_size);
    g_auto(GStrv) words = g_strsplit(heading, " " KIT_FLIGHT_DUMP, 2);
    guint64 size = 0, rank = 0;
    dump->heading_size = 0;
    if (g_strv_length(words) != 2 || ++dump->files > DUMPS_OF_WORKER_MAX ||
        !g_ascii_string_to_unsigned(words[1], 10, 0, G_MAXINT, &rank, NULL) ||
        !g_ascii_string_to_unsigned(words[0], 10, 0,
                                    MIN(DUMP_BYTES_OF_WORKER_MAX - dump->claimed_bytes,
                                        DUMP_BYTES_MAX - harvest->dumped_bytes),
                                    &size, NULL)) {
        return false;
    }
    g_autofree char *folder = g_build_filename(harvest->folder, FLIGHT_RECORDER_FOLDER, NULL);
    g_autofree char *path = g_strdup_printf("%s/" KIT_FLIGHT_DUMP "%d", folder, (int)rank);
    fd_close(&dump->file);
    dump->file = folder_make(folder, 0755, NULL)
                     ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)
                     : -1;
    dump->left_bytes = (int64_t)size;
    dump->claimed_bytes += (int64_t)size;
    harvest->dumped_bytes += (int64_t)size;
    return dump->file >= 0;
}

static void hear_dump(int rank, Frame frame, void *data)
{
    Harvest *harvest = data;
    Dump *dump = &harvest->dumps[rank];
    for (size_t at = 0; frame.kind == FRAME_OUTPUT && !dump->refused && at < frame.size;) {
        size_t size = MIN(frame.size - at, (size_t)dump->left_bytes);
        if (size > 0) {
            dump->refused = !fd_write_all(dump->file, frame.payload + at, size);
            dump->left_bytes -= (int64_t)size;
        } else if (frame.payload[at] == '\n') {
            dump->refused = !begin_file(harvest, dump);
        } else {
            dump->heading[dump->heading_size++] = frame.payload[at];
            dump->refused = dump->heading_size == HEADING_BYTES_MAX;
        }
        at += MAX(size, 1);
    }
}

static void end_dump(int rank, int exit_code G_GNUC_UNUSED, const char *problem G_GNUC_UNUSED,
                     void *data)
{
    Harvest *harvest = data;
    Dump *dump = &harvest->dumps[rank];
    fd_close(&dump->file);
    if (dump->refused || dump->left_bytes) {
        g_string_append(harvest->texts[rank], "[berth: not all of its flight recorder was kept]\n");
    }
}

static void hear_text(int rank, Frame frame, void *data)
{
    GString *text = ((Harvest *)data)->texts[rank];
    if (text->len < TEXT_BYTES_MAX) {
        g_string_append_len(text, frame.payload, (gssize)frame.size);
    }
}

static void end_text(int rank, int exit_code G_GNUC_UNUSED, const char *problem, void *data)
{
    const Harvest *harvest = data;
    GString *text = harvest->texts[rank];
    if (problem) {
        g_string_append_printf(text, "[berth: cannot look into this worker: %s]\n", problem);
    }
    auto_fd int log = log_open(harvest->server, job_worker(harvest->job, rank));
    g_autofree char *contents = g_strdup_printf("%" PRId64 "\n%s", log_end(log), text->str);
    g_autofree char *path = g_strdup_printf("%s/%d", harvest->folder, rank);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, contents, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error)) {
        g_warning("cannot keep the stacks of job %" PRId64 ": %s", harvest->job->id,
                  error->message);
    }
    g_string_free(text, true);
}

void stacks_take(Server *server, const Job *job)
{
    int count = job->placement->count;
    g_autofree char *folder = stacks_path(server, job->id, job->attempt);
    g_autofree GString **texts = g_new(GString *, count);
    g_autofree Dump *dumps = g_new(Dump, count);
    for (int rank = 0; rank < count; rank++) {
        texts[rank] = g_string_new("");
        dumps[rank] = (Dump){.file = -1};
    }
    tree_remove(folder, NULL);
    folder_make(folder, 0700, NULL);
    survey(server, job->id, ATTEMPTS_KEPT);
    Harvest harvest = {server, job, folder, texts, dumps};
    chorus_run(server, job,
               &(Chorus){(char *[]){KIT_JOB_TOOL, "flight-recorder", NULL}, count,
                         clock_monotonic_ms() + WAIT_MS, -1, hear_dump, end_dump, &harvest});
    chorus_run(server, job,
               &(Chorus){(char *[]){KIT_JOB_TOOL, "stacks", NULL}, count,
                         clock_monotonic_ms() + WAIT_MS, -1, hear_text, end_text, &harvest});
}
