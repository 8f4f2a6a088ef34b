#include "wire/control.h"

#include "base/fd.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REQUEST_BYTES_MAX = 16 << 20,
    DESCRIPTORS_MAX = 2, /* The record, and a channel. */
};

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(DESCRIPTORS_MAX * sizeof(int))];
} Attachment;

static ControlResult result_of(ssize_t count)
{
    if (count > 0) {
        return CONTROL_RECEIVED;
    }
    return count < 0 && errno == EAGAIN ? CONTROL_NOTHING_YET : CONTROL_CLOSED;
}

bool control_send_report(int socket, ControlKind kind, Record record)
{
    unsigned char first = kind;
    struct iovec parts[] = {{&first, 1}, {(void *)record.bytes, record.size}};
    const struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

ControlResult control_receive_report(int socket, ControlReport *report)
{
    unsigned char first = 0;
    struct iovec parts[] = {{&first, 1}, {report->bytes, sizeof report->bytes}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t count = recvmsg(socket, &packet, MSG_DONTWAIT);
    report->kind = first;
    report->size = count > 0 ? count - 1 : 0;
    return result_of(count);
}

bool control_send_request(int socket, ControlKind kind, Record record, int channel)
{
    auto_fd int memory = memfd_create("berth-request", MFD_CLOEXEC);
    if (memory < 0 || !fd_write_all(memory, record.bytes, record.size)) {
        return false;
    }
    const int descriptors[DESCRIPTORS_MAX] = {memory, channel};
    size_t size = (channel < 0 ? 1 : 2) * sizeof(int);
    Attachment attachment = {.space = {0}};
    attachment.header.cmsg_len = CMSG_LEN(size);
    attachment.header.cmsg_level = SOL_SOCKET;
    attachment.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&attachment.header), descriptors, size);

    unsigned char first = kind;
    const struct msghdr packet = {
        .msg_iov = &(struct iovec){&first, 1},
        .msg_iovlen = 1,
        .msg_control = &attachment,
        .msg_controllen = CMSG_SPACE(size),
    };
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

/* Leaves the record empty if it cannot be had. */
static void load_record(int memory, ControlRequest *request)
{
    struct stat status;
    if (memory < 0 || fstat(memory, &status) < 0 || status.st_size > REQUEST_BYTES_MAX) {
        return;
    }
    request->bytes = malloc(status.st_size + 1);
    if (request->bytes && pread(memory, request->bytes, status.st_size, 0) == status.st_size) {
        request->size = status.st_size;
    }
}

ControlResult control_receive_request(int socket, ControlRequest *request)
{
    unsigned char first = 0;
    Attachment attachment;
    struct msghdr packet = {
        .msg_iov = &(struct iovec){&first, 1},
        .msg_iovlen = 1,
        .msg_control = &attachment,
        .msg_controllen = CMSG_LEN(DESCRIPTORS_MAX * sizeof(int)),
    };
    ControlResult result = result_of(recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
    if (result != CONTROL_RECEIVED) {
        return result;
    }
    int descriptors[DESCRIPTORS_MAX] = {-1, -1};
    const struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        memcpy(descriptors, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    }
    *request = (ControlRequest){.kind = first, .channel = descriptors[1]};
    load_record(descriptors[0], request);
    fd_close(&descriptors[0]);
    return CONTROL_RECEIVED;
}

void control_request_clear(ControlRequest *request)
{
    fd_close(&request->channel);
    free(request->bytes);
    *request = (ControlRequest){.channel = -1};
}
