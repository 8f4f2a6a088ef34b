/* Names one worker of one attempt of one job: the key of every engine call and node message. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WORKER_ID_TEXT_SIZE 48

typedef struct {
    int64_t job;
    int attempt; /* From 1. */
    int rank;    /* From 0. */
} WorkerId;

/* Writes "JOB-ATTEMPT-RANK", which is safe in a file or container name, and returns it. */
const char *worker_id_format(WorkerId id, char text[static WORKER_ID_TEXT_SIZE]);

/* `text` may be NULL, which does not parse. */
bool worker_id_parse(const char *text, WorkerId *id);

/* For hash tables whose keys point at a WorkerId. */
guint worker_id_hash(const void *id);
gboolean worker_id_equal(const void *a, const void *b);
