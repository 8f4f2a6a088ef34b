/* Every history, by a name of the form SUBJECT/PART. New points wait in memory until a thread of
 * its own writes them, so no caller ever waits for the disk to add one, and no file stays open.
 * While the disk fails, the oldest of those that wait are dropped. Safe from any thread. */
#pragma once

#include "server/monitor/history.h"

typedef struct ReadingStore ReadingStore;

ReadingStore *store_start(const char *folder, int64_t cap_bytes, int64_t write_interval_ms);

/* One that `lasts` keeps its whole life. Any other keeps only the longest range. */
void store_add(ReadingStore *store, const char *name, bool lasts, const char *track, Span span,
               const Reading *reading);

History *store_read(ReadingStore *store, const char *name);

/* Removes all of a subject's histories, soon. */
void store_forget(ReadingStore *store, const char *subject);

/* About what the files take. Fails with the trouble that the last round of writing had. */
bool store_check(ReadingStore *store, int64_t *size_bytes, GError **error);

/* Writes what waits. */
void store_stop(ReadingStore *store);
