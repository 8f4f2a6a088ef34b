#include "http/server/tls.h"

#include "base/error.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    RECORD_BYTES = 16384
};

struct TlsIdentity {
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priorities;
};

/* One direction of the relay, which holds one record at a time. */
typedef struct {
    size_t start, end;
    bool ended;
    char bytes[RECORD_BYTES];
} Flow;

struct TlsSession {
    gnutls_session_t tls;
    int fd;
    Flow up;   /* From the client. */
    Flow down; /* To the client. */
};

typedef enum {
    STEP_BLOCKED,
    STEP_MOVED,
    STEP_FAILED,
} Step;

TlsIdentity *tls_identity_load(const char *certificate_file, const char *key_file, GError **error)
{
    TlsIdentity *identity = g_new0(TlsIdentity, 1);
    int result = gnutls_certificate_allocate_credentials(&identity->credentials);
    if (result >= 0) {
        result = gnutls_certificate_set_x509_key_file(identity->credentials, certificate_file,
                                                      key_file, GNUTLS_X509_FMT_PEM);
    }
    if (result >= 0) {
        result = gnutls_priority_init2(&identity->priorities, "-VERS-TLS1.0:-VERS-TLS1.1", NULL,
                                       GNUTLS_PRIORITY_INIT_DEF_APPEND);
    }
    if (result < 0) {
        error_set(error, ERROR_INVALID,
                  "cannot use the certificate %s with the key %s (%s); both must be readable PEM "
                  "files that belong together",
                  certificate_file, key_file, gnutls_strerror(result));
        tls_identity_free(identity);
        return NULL;
    }
    return identity;
}

void tls_identity_free(TlsIdentity *identity)
{
    g_clear_pointer(&identity->priorities, gnutls_priority_deinit);
    g_clear_pointer(&identity->credentials, gnutls_certificate_free_credentials);
    g_free(identity);
}

static bool would_block(ssize_t result)
{
    return result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED;
}

TlsSession *tls_accept(const TlsIdentity *identity, int fd)
{
    g_autoptr(TlsSession) session = g_new0(TlsSession, 1);
    session->fd = fd;
    if (gnutls_init(&session->tls, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0 ||
        gnutls_priority_set(session->tls, identity->priorities) < 0 ||
        gnutls_credentials_set(session->tls, GNUTLS_CRD_CERTIFICATE, identity->credentials) < 0) {
        return NULL;
    }
    gnutls_transport_set_int(session->tls, fd);
    int result;
    while (would_block(result = gnutls_handshake(session->tls))) {
        bool writing = gnutls_record_get_direction(session->tls);
        poll(&(struct pollfd){.fd = fd, .events = writing ? POLLOUT : POLLIN}, 1, -1);
    }
    if (result < 0) {
        gnutls_alert_send_appropriate(session->tls, result);
        return NULL;
    }
    return g_steal_pointer(&session);
}

static bool is_empty(const Flow *flow)
{
    return flow->start == flow->end;
}

static Step step_up(TlsSession *session, int inner)
{
    Flow *flow = &session->up;
    if (flow->ended) {
        return STEP_BLOCKED;
    }
    if (is_empty(flow)) {
        ssize_t count = gnutls_record_recv(session->tls, flow->bytes, sizeof flow->bytes);
        if (count < 0) {
            return would_block(count) ? STEP_BLOCKED : STEP_FAILED;
        }
        if (count == 0) {
            flow->ended = true;
            shutdown(inner, SHUT_WR);
            return STEP_MOVED;
        }
        flow->start = 0;
        flow->end = count;
    }
    ssize_t count = send(inner, flow->bytes + flow->start, flow->end - flow->start, MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) {
        return STEP_BLOCKED;
    }
    /* When the server has stopped reading, its answer still has to go out. */
    flow->start = count < 0 ? flow->end : flow->start + count;
    return STEP_MOVED;
}

static Step step_down(TlsSession *session, int inner)
{
    Flow *flow = &session->down;
    if (is_empty(flow)) {
        ssize_t count = recv(inner, flow->bytes, sizeof flow->bytes, 0);
        if (count <= 0) {
            flow->ended = count == 0 || errno != EAGAIN;
            return STEP_BLOCKED;
        }
        flow->start = 0;
        flow->end = count;
    }
    ssize_t count =
        gnutls_record_send(session->tls, flow->bytes + flow->start, flow->end - flow->start);
    if (count < 0) {
        return would_block(count) ? STEP_BLOCKED : STEP_FAILED;
    }
    flow->start += count;
    return STEP_MOVED;
}

/* False if the client is gone, or has outlasted the server's patience. */
static bool wait_for_either(const TlsSession *session, int inner, int patience_ms)
{
    bool up_empty = is_empty(&session->up), down_empty = is_empty(&session->down);
    struct pollfd wanted[] = {
        {session->fd, (up_empty && !session->up.ended ? POLLIN : 0) | (down_empty ? 0 : POLLOUT)},
        {inner, (down_empty ? POLLIN : 0) | (up_empty ? 0 : POLLOUT)},
    };
    poll(wanted, G_N_ELEMENTS(wanted), -1);
    if (!down_empty && (wanted[1].revents & POLLHUP) && poll(wanted, 1, patience_ms) == 0) {
        return false;
    }
    return !(wanted[0].revents & (POLLHUP | POLLERR));
}

void tls_relay(TlsSession *session, int inner, int patience_ms)
{
    for (;;) {
        Step up = step_up(session, inner);
        Step down = step_down(session, inner);
        if (up == STEP_FAILED || down == STEP_FAILED) {
            return;
        }
        if (session->down.ended) {
            gnutls_bye(session->tls, GNUTLS_SHUT_WR);
            return;
        }
        if (up == STEP_BLOCKED && down == STEP_BLOCKED &&
            !wait_for_either(session, inner, patience_ms)) {
            return;
        }
    }
}

void tls_session_free(TlsSession *session)
{
    g_clear_pointer(&session->tls, gnutls_deinit);
    g_free(session);
}
