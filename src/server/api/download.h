/* A response that is a tar archive, made while it is sent. */
#pragma once

#include "server/api/call.h"

/* Writes the archive to a blocking descriptor, on a thread of its own. */
typedef bool DownloadWriter(void *data, int fd, GError **error);

/* Takes over `data`, also if it fails. The client sees a failure if the writer has one. */
bool call_reply_tar(Call *call, DownloadWriter *write, void *data, GDestroyNotify destroy,
                    GError **error);
