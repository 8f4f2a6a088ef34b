#include "launcher/nccl.h"

#include "launcher/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NCCL ignores the case, so the spelling tells our request from one that a job's script makes. */
#define OUR_LEVEL "Info"

/* Its first letter occurs only once, so a match that fails starts again from nothing. */
static const char telling_words[] = "INFO Using network Socket";

void nccl_watch(NcclWatch *watch, const char *spool_path)
{
    char path[PATH_MAX];
    watch->watching = true;
    if (getenv("NCCL_DEBUG") || getenv("NCCL_DEBUG_FILE") ||
        snprintf(path, sizeof path, "%s/nccl", spool_path) >= PATH_MAX || mkfifo(path, 0600) < 0) {
        return;
    }
    /* Open for writing too, so that it never reads as ended. */
    watch->pipe = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (watch->pipe >= 0 && setenv("NCCL_DEBUG_FILE", path, true) == 0) {
        setenv("NCCL_DEBUG", OUR_LEVEL, true);
    }
}

void nccl_search(NcclWatch *watch, const char *output, size_t size)
{
    for (size_t i = 0; watch->watching && !watch->fell_back && i < size; i++) {
        watch->matched = output[i] == telling_words[watch->matched] ? watch->matched + 1
                                                                    : output[i] == *telling_words;
        watch->fell_back = !telling_words[watch->matched];
    }
}

static bool has_level_of_its_own(long pid)
{
    char *level = proc_variable((pid_t)pid, "NCCL_DEBUG");
    bool own = level && strcmp(level, OUR_LEVEL) != 0;
    free(level);
    return own;
}

/* An INFO line is "HOST:PID:THREAD [DEVICE] NCCL INFO ...". It is wanted if a script, or mpirun -x,
 * has asked for it. */
static bool is_wanted(const char *line)
{
    const char *colon = strchr(line, ':');
    return strstr(line, " NCCL WARN ") ||
           (colon && has_level_of_its_own(strtol(colon + 1, NULL, 10)));
}

bool nccl_read_pipe(NcclWatch *watch, NcclLine *keep, void *data)
{
    char bytes[PIPE_BUF];
    ssize_t count = watch->pipe < 0 ? 0 : read(watch->pipe, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        watch->line[watch->line_size++] = bytes[i];
        if (bytes[i] == '\n' || watch->line_size == sizeof watch->line - 1) {
            watch->line[watch->line_size] = '\0';
            watch->fell_back |= strstr(watch->line, telling_words) != NULL;
            if (is_wanted(watch->line)) {
                keep(watch->line, watch->line_size, data);
            }
            watch->line_size = 0;
        }
    }
    return count > 0;
}
