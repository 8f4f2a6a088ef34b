/* The routes that move files: code going in, and a job's working directory. */
#pragma once

#include "server/api/call.h"

Handler upload_snapshot, get_snapshot;
Handler download_files, upload_files;
