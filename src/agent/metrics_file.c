#include "agent/metrics_file.h"

#include "base/fd.h"
#include "wire/status.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 32 << 10,
    /* A worker can make a file of any size at once. Only so much of its end is read. */
    BACKLOG_BYTES_MAX = 64 << 20,
};

struct MetricsFile {
    Link *link;
    WorkerId worker;
    int spool;
    guint timer;
    ino_t inode;
    int64_t offset;   /* From which the server wants it. */
    int64_t sent_end; /* Of the last piece. Past `offset` if that ended within a line. */
    bool has_answer, awaits_answer, behind, sent_last;
    void (*drained)(void *data);
    void *data;
};

/* The worker could have put a link or a pipe there. */
static int open_regular(int spool, struct stat *status)
{
    auto_fd int fd =
        openat(spool, SPOOL_METRICS_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) ? fd_steal(&fd) : -1;
}

static bool send_piece(MetricsFile *file, int fd, int64_t size, bool anew)
{
    guchar bytes[PIECE_BYTES];
    ssize_t count = pread(fd, bytes, MIN(PIECE_BYTES, size - file->offset), file->offset);
    if (count <= 0) {
        return false;
    }
    file->sent_end = file->offset + count;
    file->behind = file->sent_end < size;
    file->sent_last = file->drained && !file->behind;
    char name[WORKER_ID_TEXT_SIZE];
    g_autofree char *encoded = g_base64_encode(bytes, count);
    link_send(file->link,
              json_pack("{ss ss sI ss sb sb}", "type", "numbers", "worker",
                        worker_id_format(file->worker, name), "offset", (json_int_t)file->offset,
                        "bytes", encoded, "anew", anew, "last", file->sent_last));
    return true;
}

static bool send_news(MetricsFile *file)
{
    struct stat status;
    auto_fd int fd = open_regular(file->spool, &status);
    if (fd < 0 || status.st_size == 0) {
        return false;
    }
    int64_t size = status.st_size, known = MAX(file->offset, file->sent_end);
    bool anew = size < known || (file->has_answer && status.st_ino != file->inode);
    file->inode = status.st_ino;
    if (anew) {
        file->offset = 0;
    } else if (size == known && (!file->drained || file->sent_last)) {
        return false;
    } else if (file->has_answer) {
        file->offset = MAX(file->offset, size - BACKLOG_BYTES_MAX);
    }
    return send_piece(file, fd, size, anew);
}

static void advance(MetricsFile *file)
{
    file->awaits_answer = file->awaits_answer || send_news(file);
    if (file->drained && !file->awaits_answer) {
        void (*drained)(void *data) = file->drained;
        file->drained = NULL;
        drained(file->data);
    }
}

static gboolean look(void *file)
{
    advance(file);
    return G_SOURCE_CONTINUE;
}

MetricsFile *metrics_file_follow(Link *link, WorkerId worker, int spool)
{
    MetricsFile *file = g_new(MetricsFile, 1);
    *file = (MetricsFile){link, worker, spool, g_timeout_add_seconds(1, look, file)};
    return file;
}

void metrics_file_acknowledge(MetricsFile *file, int64_t offset)
{
    file->offset = MAX(offset, 0);
    file->has_answer = true;
    file->awaits_answer = false;
    if (file->behind || file->drained) {
        advance(file);
    }
}

void metrics_file_drain(MetricsFile *file, void (*drained)(void *data), void *data)
{
    g_clear_handle_id(&file->timer, g_source_remove);
    file->drained = drained;
    file->data = data;
    advance(file);
}

void metrics_file_free(MetricsFile *file)
{
    g_clear_handle_id(&file->timer, g_source_remove);
    g_free(file);
}
