#include "server/api/download.h"

#include "base/fd.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    DownloadWriter *write;
    void *data;
    GDestroyNotify destroy;
    int pipe[2];
    GThread *thread;
} Stream;

static void stream_free(void *data)
{
    Stream *stream = data;
    fd_close(&stream->pipe[0]);
    g_clear_pointer(&stream->thread, g_thread_join);
    fd_close(&stream->pipe[1]);
    stream->destroy(stream->data);
    g_free(stream);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* Returns non-NULL if the archive is whole. */
static void *fill(void *data)
{
    Stream *stream = data;
    auto_fd int output = fd_steal(&stream->pipe[1]);
    g_autoptr(GError) error = NULL;
    if (!stream->write(stream->data, output, &error)) {
        g_message("a download was cut short: %s", error->message);
        return NULL;
    }
    return stream;
}

static ssize_t read_stream(void *data, void *buffer, size_t size)
{
    Stream *stream = data;
    ssize_t count = read(stream->pipe[0], buffer, size);
    if (count == 0 && stream->thread && !g_thread_join(g_steal_pointer(&stream->thread))) {
        return -1;
    }
    return count;
}

bool call_reply_tar(Call *call, DownloadWriter *write, void *data, GDestroyNotify destroy,
                    GError **error)
{
    g_autoptr(Stream) stream = g_new(Stream, 1);
    *stream = (Stream){write, data, destroy, {-1, -1}};
    if (pipe2(stream->pipe, O_CLOEXEC) < 0) {
        return fail_errno(error, "cannot start the download");
    }
    if (!(stream->thread = g_thread_try_new("pack", fill, stream, error))) {
        return false;
    }
    http_respond_stream(call->http, "application/x-tar", read_stream, g_steal_pointer(&stream),
                        stream_free);
    return true;
}
