#include "wire/status.h"

#include "base/fd.h"
#include "wire/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "status"
/* The end of the year 9999, past which a time cannot be shown. */
#define TIME_MS_MAX INT64_C(253402300799999)

enum {
    FORMAT = 1,
    FILE_BYTES = 1024,
};

static const char *const result_names[] = {
    [START_NOT_FOUND] = "not_found",
    [START_NOT_EXECUTABLE] = "not_executable",
    [START_NO_WORKDIR] = "no_workdir",
    [START_OTHER] = "other",
};

const char *start_result_name(StartResult result)
{
    return result_names[result];
}

static StartFailure parse_failure(Record record)
{
    const char *name = record_text(record, "failure");
    const char *message = record_text(record, "message");
    if (!name) {
        return (StartFailure){START_SUCCEEDED};
    }
    StartFailure failure = {START_NOT_FOUND};
    while (failure.result < START_OTHER && strcmp(name, result_names[failure.result]) != 0) {
        failure.result++;
    }
    snprintf(failure.message, sizeof failure.message, "%s", message ? message : "");
    return failure;
}

Status status_read(int spool_fd)
{
    char bytes[FILE_BYTES];
    struct stat file;
    auto_fd int fd = openat(spool_fd, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_file = fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
    ssize_t size = is_file ? read(fd, bytes, sizeof bytes) : 0;
    if (size <= 0) {
        return STATUS_EMPTY;
    }
    Record record = {bytes, size};
    return (Status){
        .started_at_ms = record_number(record, "started_at", TIME_MS_MAX, 0),
        .ended_at_ms = record_number(record, "ended_at", TIME_MS_MAX, 0),
        .exit_code = (int)record_number(record, "exit_code", 255, -1),
        .signal = (int)record_number(record, "signal", NSIG - 1, 0),
        .failure = parse_failure(record),
        .nccl_on_sockets = record_number(record, "nccl_on_sockets", 1, 0),
    };
}

bool status_reserve(int spool_fd, uid_t uid, gid_t gid)
{
    struct stat file;
    auto_fd int fd =
        openat(spool_fd, FILE_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd >= 0 && (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || file.st_size > 0)) {
        return true;
    }
    bool reserved = fd >= 0 && fchown(fd, uid, gid) == 0 && fallocate(fd, 0, 0, FILE_BYTES) == 0;
    return reserved || (errno != ENOSPC && errno != EDQUOT);
}

int status_open(int spool_fd)
{
    return openat(spool_fd, FILE_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void add_if(bool wanted, RecordWriter *record, const char *key, int64_t value)
{
    if (wanted) {
        record_add_number(record, key, value);
    }
}

bool status_write(int fd, const Status *status)
{
    auto_record RecordWriter record = {0};
    record_add_number(&record, "format", FORMAT);
    add_if(status->started_at_ms, &record, "started_at", status->started_at_ms);
    add_if(status->ended_at_ms, &record, "ended_at", status->ended_at_ms);
    add_if(status->exit_code >= 0, &record, "exit_code", status->exit_code);
    add_if(status->signal, &record, "signal", status->signal);
    add_if(status->nccl_on_sockets, &record, "nccl_on_sockets", 1);
    if (status->failure.result != START_SUCCEEDED) {
        record_add_text(&record, "failure", result_names[status->failure.result]);
        record_add_text(&record, "message", status->failure.message);
    }
    char page[FILE_BYTES] = {0};
    _Static_assert(STATUS_MESSAGE_SIZE + 256 <= FILE_BYTES, "the longest record has to fit");
    memcpy(page, record.bytes, record.size);
    errno = ENOSPC; /* What a short write means. */
    return pwrite(fd, page, sizeof page, 0) == sizeof page;
}
