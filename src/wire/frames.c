#include "wire/frames.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

_Static_assert(sizeof((FrameBuffer){0}.bytes) >= FRAME_HEADER_BYTES + 0xffff,
               "any length that a peer can claim has to fit");

static void compact(FrameBuffer *buffer)
{
    memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end - buffer->start);
    buffer->end -= buffer->start;
    buffer->start = 0;
}

bool frames_receive(FrameStream *stream)
{
    FrameBuffer *in = &stream->in;
    compact(in);
    ssize_t count = recv(stream->fd, in->bytes + in->end, sizeof in->bytes - in->end, MSG_DONTWAIT);
    if (count <= 0) {
        return count < 0 && errno == EAGAIN;
    }
    in->end += count;
    return true;
}

bool frames_take(FrameStream *stream, Frame *frame)
{
    FrameBuffer *in = &stream->in;
    const unsigned char *header = (const unsigned char *)in->bytes + in->start;
    if (in->end - in->start < FRAME_HEADER_BYTES) {
        return false;
    }
    size_t size = header[1] << 8 | header[2];
    if (in->end - in->start < FRAME_HEADER_BYTES + size) {
        return false;
    }
    *frame = (Frame){header[0], in->bytes + in->start + FRAME_HEADER_BYTES, size};
    in->start += FRAME_HEADER_BYTES + size;
    return true;
}

bool frames_queue(FrameStream *stream, Frame frame)
{
    FrameBuffer *out = &stream->out;
    compact(out);
    if (frame.size > FRAME_PAYLOAD_MAX ||
        FRAME_HEADER_BYTES + frame.size > sizeof out->bytes - out->end) {
        return false;
    }
    const unsigned char header[FRAME_HEADER_BYTES] = {frame.kind, frame.size >> 8, frame.size};
    memcpy(out->bytes + out->end, header, sizeof header);
    if (frame.size > 0) {
        memcpy(out->bytes + out->end + sizeof header, frame.payload, frame.size);
    }
    out->end += sizeof header + frame.size;
    return true;
}

bool frames_flush(FrameStream *stream)
{
    FrameBuffer *out = &stream->out;
    if (frames_flushed(stream)) {
        return true;
    }
    ssize_t count = send(stream->fd, out->bytes + out->start, out->end - out->start,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) {
        out->start = out->end;
        return false;
    }
    out->start += count < 0 ? 0 : count;
    return true;
}

bool frames_flushed(const FrameStream *stream)
{
    return stream->out.start == stream->out.end;
}

void frames_answer(int channel, FrameKind kind, Record record)
{
    FrameStream stream = {.fd = channel};
    frames_queue(&stream, (Frame){kind, record.bytes, record.size});
    frames_flush(&stream);
}

void frames_refuse(int channel, const char *message)
{
    auto_record RecordWriter record = {0};
    record_add_text(&record, "error", message);
    frames_answer(channel, FRAME_EXIT, record_written(&record));
}
