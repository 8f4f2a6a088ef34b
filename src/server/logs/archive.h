/* Stored logs: where they are, reading them, and how much of them is kept. */
#pragma once

#include "server/server.h"

/* Stands for a gap, of the size that is given. */
#define LOG_GAP_NOTICE "[berth: %s of output was dropped here]"

char *log_path(const Server *server, WorkerId worker);

/* The log's folder, or -1 if the worker has printed nothing. */
int log_open(const Server *server, WorkerId worker);
int log_open_path(const char *path);

/* These take that descriptor, -1 included. */
int64_t log_end(int folder);

/* Up to `size_max` adjoining bytes, from the first kept one at or after *offset, which is moved to
 * where they start. */
GBytes *log_read(int folder, int64_t *offset, size_t size_max, GError **error);

/* The offset at which the last `lines` lines start. */
int64_t log_find_tail(int folder, int64_t lines);

/* Each attempt's log has a cap, but a job can have many attempts. Before a new one, this replaces
 * the oldest logs with a notice, until the rest come to at most four times the cap. */
void log_make_room(const Server *server, WorkerId next);
