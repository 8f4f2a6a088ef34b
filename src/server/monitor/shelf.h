/* The files that hold histories: SUBJECT/PART beneath one folder. Points are appended without
 * waiting for the disk, and a file is replaced whole when it is thinned. One thread may write while
 * any others read. */
#pragma once

#include "server/monitor/history.h"

/* Empty if the file is missing or cannot be read. */
History *shelf_read(const char *path);

/* Sets *size_bytes to the file's size afterwards. */
bool shelf_append(const char *path, const GByteArray *blocks, int64_t *size_bytes, GError **error);

/* Thins it, and drops what ended by `until_ms`. */
bool shelf_thin(const char *path, int64_t until_ms, int64_t now_ms, int64_t *size_bytes,
                GError **error);

/* If the folder takes more than the cap, brings it to nine tenths of that. The subjects that have
 * been quiet for longest go first. Those written since `active_ms` lose their older half instead,
 * once no other is left. Returns what it then takes. */
int64_t shelf_keep_within(const char *folder, int64_t cap_bytes, int64_t active_ms, int64_t now_ms);
