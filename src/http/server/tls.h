/* TLS in front of libmicrohttpd, whose own TLS moves WebSocket data four bytes at a time. */
#pragma once

#include <glib.h>

/* A certificate with its key. Any number of threads may share it. */
typedef struct TlsIdentity TlsIdentity;
typedef struct TlsSession TlsSession;

TlsIdentity *tls_identity_load(const char *certificate_file, const char *key_file, GError **error);
void tls_identity_free(TlsIdentity *identity);

/* Shakes hands on a non-blocking socket, which it borrows, or returns NULL. To interrupt either of
 * these, shut the socket down. */
TlsSession *tls_accept(const TlsIdentity *identity, int fd);

/* Carries the plain text to and from the non-blocking `inner`, until that has no more to say or
 * the client is gone. Once `inner` hangs up, the client has patience_ms to take each record. */
void tls_relay(TlsSession *session, int inner, int patience_ms);

void tls_session_free(TlsSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsSession, tls_session_free)
