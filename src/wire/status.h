/* What a launcher records in its spool about the command. Needs only libc; failures set errno.
 *
 * The file has a fixed size and is rewritten in place by one write within one page. So a killed
 * launcher leaves the old record or the new, and a disk that fills up later cannot lose it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STATUS_MESSAGE_SIZE 768

/* Beside it in the spool: the file to which the command may append its own numbers. */
#define SPOOL_METRICS_FILE "metrics"

typedef enum {
    START_SUCCEEDED,
    START_NOT_FOUND,
    START_NOT_EXECUTABLE,
    START_NO_WORKDIR,
    START_OTHER,
} StartResult;

/* Why a command could not be started. */
typedef struct {
    StartResult result;
    char message[STATUS_MESSAGE_SIZE];
} StartFailure;

/* Starts as STATUS_EMPTY. */
typedef struct {
    int64_t started_at_ms, ended_at_ms; /* 0 until then. */
    int exit_code;                      /* -1 if there is none. After a signal, 128 more than it. */
    int signal;
    StartFailure failure;
    bool nccl_on_sockets;
} Status;

#define STATUS_EMPTY ((Status){.exit_code = -1})

/* The protocol's word for a failure, such as "not_found". */
const char *start_result_name(StartResult result);

/* Does not trust the spool: whatever is missing or wrong in it reads as not recorded. */
Status status_read(int spool_fd);

/* For the agent, so that a disk which fills next cannot leave the launcher without a word. It
 * leaves alone a file that is not empty, and fails, with errno set, only for lack of space. */
bool status_reserve(int spool_fd, uid_t uid, gid_t gid);

/* Opens the file for status_write(), or returns -1. */
int status_open(int spool_fd);
bool status_write(int fd, const Status *status);
