/* A request body that is too large for memory, received into a file. The file goes with the request
 * unless a handler has renamed it. */
#pragma once

#include "server/site/state_folder.h"

typedef struct Upload {
    const StateFolder *state;
    char *path;
    int fd;
    int64_t size_bytes;
    GChecksum *checksum;
} Upload;

/* `expected_bytes` is -1 if unknown. Refuses what would fill the disk. */
Upload *upload_begin(const StateFolder *state, int64_t expected_bytes, GError **error);
bool upload_append(Upload *upload, const void *piece, size_t size, GError **error);

/* Once it is complete: its hash, and the descriptor, rewound. Both are borrowed. */
const char *upload_sha256(Upload *upload);
int upload_rewind(Upload *upload);

void upload_free(Upload *upload);

/* For a body that goes to the state folder's disk by another way. The second looks at the disk only
 * now and then; `received_bytes` includes the piece. */
bool upload_check_room(const StateFolder *state, int64_t coming_bytes, GError **error);
bool upload_check_progress(const StateFolder *state, int64_t received_bytes, size_t piece_bytes,
                           GError **error);
