#include "server/services/delivery.h"

#include "base/error.h"
#include "base/fd.h"
#include "http/status.h"
#include "server/nodes/tunnel.h"

#include <poll.h>

#define CUT_OFF "the request was cut off"
/* Long enough for a large model to load. */
#define PATIENCE_US (10 * G_TIME_SPAN_MINUTE)

static void arrive(Delivery *delivery)
{
    delivery->began_us = g_get_monotonic_time();
    outlet_arrive(delivery->outlet);
}

static void note_outcome(Delivery *delivery, const UpstreamHead *head, const GError *error)
{
    delivery->latency_us = g_get_monotonic_time() - delivery->began_us;
    delivery->status = head                         ? head->status
                       : delivery->conduit.given_up ? 0
                                                    : http_status_for(error_code(error));
}

static bool check_still_wanted(Delivery *delivery, GError **error)
{
    Conduit *conduit = &delivery->conduit;
    struct pollfd wanted[] = {{http_request_socket(conduit->http), POLLRDHUP},
                              {conduit->watcher.fd, POLLIN}};
    poll(wanted, G_N_ELEMENTS(wanted), 0);
    if (wanted[0].revents ||
        (wanted[1].revents && !conduit->watcher.allows(conduit->watcher.data))) {
        conduit->given_up = true;
        return fail(error, ERROR_UNAVAILABLE, CUT_OFF);
    }
    return g_get_monotonic_time() - delivery->began_us < PATIENCE_US ||
           fail(error, ERROR_UNAVAILABLE, "no replica got ready in time");
}

static int open_tunnel(Delivery *delivery, GError **error)
{
    Loan *loan = &delivery->loan;
    g_autoptr(GError) failure = NULL;
    int fd = tunnel_open(delivery->conduit.server, loan->job, 0, loan->port, &failure);
    if (fd < 0 && error_code(failure) == ERROR_THROTTLED) {
        g_propagate_error(error, g_steal_pointer(&failure));
    } else if (fd < 0) {
        outlet_take_back(delivery->outlet, loan, LOAN_REFUSED, -1);
    }
    return fd;
}

/* *reuses says whether the tunnel may be one that has served before, and then whether it is. */
static bool reach_replica(Delivery *delivery, bool *reuses, GError **error)
{
    Loan *loan = &delivery->loan;
    bool has_waited = false;
    do {
        if (!outlet_lend(delivery->outlet, has_waited, loan, error)) {
            return false;
        }
        has_waited = true;
        if (!loan->backend) {
            continue;
        }
        auto_fd int spare = loan->spare;
        *reuses &= spare >= 0;
        int fd = *reuses ? fd_steal(&spare) : open_tunnel(delivery, error);
        if (fd >= 0) {
            conduit_connect(&delivery->conduit, fd);
        }
        if (loan->backend) {
            return fd >= 0;
        }
    } while (check_still_wanted(delivery, error));
    return false;
}

static bool send_head(Delivery *delivery, int64_t length, GError **error)
{
    return upstream_send_head(delivery->conduit.upstream, delivery->method, delivery->target,
                              delivery->headers, length) ||
           fail(error, ERROR_UNAVAILABLE, CUT_OFF);
}

static const UpstreamHead *read_head(Delivery *delivery, GError **error)
{
    const UpstreamHead *head = upstream_await_head(delivery->conduit.upstream, error);
    if (!head) {
        g_prefix_error(error, "the replica did not answer: ");
    }
    return head;
}

static const UpstreamHead *try_once(Delivery *delivery, const void *body, size_t size, bool *reuses,
                                    GError **error)
{
    if (!reach_replica(delivery, reuses, error)) {
        return NULL;
    }
    if (!upstream_send_whole(delivery->conduit.upstream, delivery->method, delivery->target,
                             delivery->headers, body, size)) {
        error_set(error, ERROR_UNAVAILABLE, CUT_OFF);
        return NULL;
    }
    return read_head(delivery, error);
}

/* A server may close a connection that has served, just as the next request is on its way. */
static bool may_repeat(const Delivery *delivery, bool reused)
{
    const Conduit *conduit = &delivery->conduit;
    bool only_reads = g_str_equal(delivery->method, "GET") || g_str_equal(delivery->method, "HEAD");
    return conduit->upstream && !conduit->given_up && !upstream_has_heard(conduit->upstream) &&
           (reused || only_reads);
}

const UpstreamHead *delivery_make(Delivery *delivery, const void *body, size_t size, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool reuses = true;
    arrive(delivery);
    const UpstreamHead *head = try_once(delivery, body, size, &reuses, &failure);
    if (!head && may_repeat(delivery, reuses)) {
        g_clear_error(&failure);
        conduit_clear(&delivery->conduit);
        outlet_take_back(delivery->outlet, &delivery->loan, LOAN_INCONCLUSIVE, -1);
        head = try_once(delivery, body, size, &(bool){false}, &failure);
    }
    note_outcome(delivery, head, failure);
    if (!head) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return head;
}

bool delivery_begin(Delivery *delivery, int64_t length, GError **error)
{
    arrive(delivery);
    if (reach_replica(delivery, &(bool){false}, error) && send_head(delivery, length, error)) {
        return true;
    }
    note_outcome(delivery, NULL, *error);
    return false;
}

const UpstreamHead *delivery_await_head(Delivery *delivery, GError **error)
{
    const UpstreamHead *head = read_head(delivery, error);
    note_outcome(delivery, head, *error);
    return head;
}

void delivery_clear(Delivery *delivery)
{
    Upstream *upstream = delivery->conduit.upstream;
    if (delivery->loan.backend) {
        bool is_well = upstream && delivery->status && delivery->status < 500;
        outlet_take_back(delivery->outlet, &delivery->loan,
                         is_well ? LOAN_ANSWERED : LOAN_INCONCLUSIVE,
                         upstream ? upstream_reclaim(upstream) : -1);
    }
    if (delivery->began_us) {
        outlet_depart(delivery->outlet, delivery->status, delivery->latency_us);
    }
    conduit_clear(&delivery->conduit);
    g_clear_pointer(&delivery->outlet, outlet_unref);
    g_free(delivery->target);
    g_free(delivery->headers);
}
