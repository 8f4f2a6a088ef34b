#include "server/nodes/tunnel.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "server/nodes/nodes.h"
#include "wire/frames.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    ANSWER_WAIT_MS = 15000
};

int tunnel_open_channel(Server *server, const Job *job, int rank, json_t *request, GError **error)
{
    g_autoptr(json_t) message = request;
    if (job->state != JOB_RUNNING) {
        error_set(error, ERROR_CONFLICT, "job %" PRId64 " is %s, not running", job->id,
                  job_state_name(job->state));
        return -1;
    }
    g_autoptr(Link) link = nodes_link(server->nodes, job->placement->workers[rank].node, error);
    if (!link) {
        return -1;
    }
    char worker[WORKER_ID_TEXT_SIZE];
    json_object_set_new(message, "worker",
                        json_string(worker_id_format(job_worker(job, rank), worker)));
    return link_open_channel_for(link, job->user_id, g_steal_pointer(&message), error);
}

/* Takes no more than `size`, since what follows the answer is the caller's. */
static bool receive(int channel, void *bytes, size_t size, int64_t deadline_ms)
{
    for (size_t done = 0; done < size;) {
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        ssize_t count = left_ms > 0 && poll(&(struct pollfd){channel, POLLIN}, 1, (int)left_ms) > 0
                            ? recv(channel, (char *)bytes + done, size - done, 0)
                            : 0;
        if (count <= 0) {
            return false;
        }
        done += count;
    }
    return true;
}

static GBytes *await_answer(int channel, const Job *job, GError **error)
{
    int64_t deadline_ms = clock_monotonic_ms() + ANSWER_WAIT_MS;
    uint8_t header[FRAME_HEADER_BYTES] = {0};
    bool heard = receive(channel, header, sizeof header, deadline_ms);
    size_t size = header[1] << 8 | header[2];
    g_autofree char *payload = g_malloc(size);
    if (!heard || !receive(channel, payload, size, deadline_ms)) {
        error_set(error, ERROR_UNAVAILABLE, "job %" PRId64 " does not answer; try again", job->id);
        return NULL;
    }
    if (header[0] == FRAME_TAKEN) {
        return g_bytes_new_take(g_steal_pointer(&payload), size);
    }
    const Record refusal = {payload, size};
    g_autofree char *why = g_utf8_make_valid(record_text(refusal, "error") ?: "it refuses", -1);
    error_set(error, record_number(refusal, "refused", 1, 0) ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
              "cannot reach job %" PRId64 ": %s", job->id, why);
    return NULL;
}

int tunnel_open(Server *server, const Job *job, int rank, int port, GError **error)
{
    auto_fd int channel = tunnel_open_channel(
        server, job, rank, json_pack("{s:s, s:i}", "type", "tunnel", "port", port), error);
    if (channel < 0) {
        return -1;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) answer = await_answer(channel, job, &failure);
    if (answer) {
        return fd_steal(&channel);
    }
    if (error_code(failure) == ERROR_NOT_FOUND) {
        error_set(error, ERROR_NOT_FOUND,
                  "nothing listens on port %d; start your program on localhost:%d first", port,
                  port);
    } else {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return -1;
}

GBytes *tunnel_ask(Server *server, const Job *job, int rank, json_t *request, GError **error)
{
    auto_fd int channel = -1;
    return tunnel_ask_and_hold(server, job, rank, request, &channel, error);
}

GBytes *tunnel_ask_and_hold(Server *server, const Job *job, int rank, json_t *request, int *held,
                            GError **error)
{
    auto_fd int channel = tunnel_open_channel(server, job, rank, request, error);
    GBytes *answer = channel < 0 ? NULL : await_answer(channel, job, error);
    if (answer) {
        *held = fd_steal(&channel);
    }
    return answer;
}
