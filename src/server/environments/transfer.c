#include "server/environments/transfer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "server/jobs/watchers.h"
#include "server/nodes/nodes.h"
#include "wire/receipt.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 128 << 10,
    ABSENCE_MS_MAX = 60000,
    RETRY_MS = 250,
    SILENCE_S_MAX = 300,
};

typedef struct Transfer Transfer;

/* One try, on an open channel. ERROR_UNAVAILABLE asks for another. */
typedef json_t *Exchange(const Transfer *transfer, int channel, GError **error);

struct Transfer {
    Server *server;
    const Job *job;
    int rank;
    json_t *request;
    const char *path;
    int file;
    Exchange *exchange;
};

static json_t *try_once(const Transfer *transfer, GError **error)
{
    const char *node = transfer->job->placement->workers[transfer->rank].node;
    g_autoptr(Link) link = nodes_link(transfer->server->nodes, node, error);
    auto_fd int channel = link ? link_open_channel(link, json_copy(transfer->request), error) : -1;
    if (channel < 0) {
        return NULL;
    }
    receipt_set_patience(channel, SILENCE_S_MAX);
    lseek(transfer->file, 0, SEEK_SET);
    return transfer->exchange(transfer, channel, error);
}

/* A watch sleeps until the deadline, unless the server closes. */
static bool pause_briefly(const Transfer *transfer)
{
    g_autoptr(Watch) watch = watch_begin(transfer->server->watchers, 0);
    int64_t until_ms = clock_monotonic_ms() + RETRY_MS;
    return watch_wait(watch, until_ms) || clock_monotonic_ms() >= until_ms;
}

static json_t *insist(const Transfer *transfer, GError **error)
{
    for (int64_t deadline_ms = 0;;) {
        g_autoptr(GError) problem = NULL;
        json_t *receipt = try_once(transfer, &problem);
        if (receipt) {
            return receipt;
        }
        deadline_ms = deadline_ms ?: clock_monotonic_ms() + ABSENCE_MS_MAX;
        if (error_code(problem) != ERROR_UNAVAILABLE || clock_monotonic_ms() > deadline_ms ||
            !pause_briefly(transfer)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return NULL;
        }
    }
}

/* The receipt is the stream's last block, so it goes to the file with the rest and is cut off. */
static json_t *receive(const Transfer *transfer, int channel, GError **error)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    int64_t size = 0;
    for (ssize_t count; (count = read(channel, block, BLOCK_BYTES)) > 0; size += count) {
        /* The agent counts contents, and files can grow while they are read. */
        if (size > 2 * transfer->server->config->environment_bytes_max + GIB) {
            error_set(error, ERROR_TOO_LARGE, "it keeps growing");
            return NULL;
        }
        if (!fd_write_all(transfer->file, block, count)) {
            error_set_errno(error, "cannot write %s", transfer->path);
            return NULL;
        }
    }
    int64_t end = MAX(size - RECEIPT_BYTES, 0);
    ssize_t count = pread(transfer->file, block, size - end, end);
    if (ftruncate(transfer->file, end) < 0 || fsync(transfer->file) < 0) {
        error_set_errno(error, "cannot write %s", transfer->path);
        return NULL;
    }
    return receipt_parse(block, MAX(count, 0), error);
}

bool transfer_from_worker(Server *server, const Job *job, const char *known, const char *path,
                          Fetched *fetched, GError **error)
{
    auto_fd int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) {
        return fail_errno(error, "cannot write %s", path);
    }
    g_autoptr(json_t) request = node_message("save_layer", job_worker(job, 0));
    json_object_set_new(request, "known", json_text(known));
    json_object_set_new(request, "bytes_max", json_integer(server->config->environment_bytes_max));
    g_autoptr(json_t) receipt =
        insist(&(Transfer){server, job, 0, request, path, file, receive}, error);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!receipt || !folder_sync(folder, error)) {
        return false;
    }
    const char *fingerprint = json_get_text(receipt, "fingerprint");
    *fetched = (Fetched){g_strcmp0(fingerprint, known) != 0, g_strdup(fingerprint),
                         lseek(file, 0, SEEK_END)};
    return true;
}

/* An agent that stops reading has said why. */
static json_t *deliver(const Transfer *transfer, int channel, GError **error)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    ssize_t count;
    while ((count = read(transfer->file, block, BLOCK_BYTES)) > 0 &&
           fd_write_all(channel, block, count)) {
    }
    if (count < 0) {
        error_set_errno(error, "cannot read %s", transfer->path);
        return NULL;
    }
    shutdown(channel, SHUT_WR);
    count = recv(channel, block, RECEIPT_BYTES, MSG_WAITALL);
    return receipt_parse(block, MAX(count, 0), error);
}

json_t *transfer_to_worker(Server *server, const Job *job, int rank, const char *path,
                           GError **error)
{
    auto_fd int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(json_t) request = node_message("restore_layer", job_worker(job, rank));
    json_object_set_new(request, "gid", json_integer(job->identity.gid));
    return insist(&(Transfer){server, job, rank, request, path, file, deliver}, error);
}
