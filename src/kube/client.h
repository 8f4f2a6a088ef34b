/* Requests to one Kubernetes API server. Safe from any thread; connections are kept and reused.
 *
 * A 429 is waited out as the server asks, and a 401 is tried once more with fresh credentials. */
#pragma once

#include "kube/access.h"

typedef struct KubeClient KubeClient;

/* An error of this domain has the HTTP status as its code, or one of these. */
#define KUBE_ERROR (kube_error_quark())
enum {
    KUBE_UNREACHABLE = 1,
    KUBE_UNTRUSTED,
};
GQuark kube_error_quark(void);

/* Takes over `access`. Sends nothing yet. */
KubeClient *kube_client_new(KubeAccess *access, GError **error);

/* `path` is escaped and has its query. `body` may be NULL; a PATCH's is a strategic merge. */
json_t *kube_send(KubeClient *client, const char *method, const char *path, const json_t *body,
                  GError **error);

/* A GET of something that is not JSON. */
char *kube_get_text(KubeClient *client, const char *path, GError **error);

/* A GET whose answer is a line of JSON at a time. Returning false ends it without an error. */
typedef bool KubeEventHandler(json_t *event, void *data);
bool kube_stream(KubeClient *client, const char *path, int timeout_s, KubeEventHandler *handler,
                 void *data, GError **error);

/* Turns a Status object into an error. */
void kube_error_from_status(const json_t *status, int fallback_code, GError **error);

bool kube_error_is(const GError *error, int status);

/* Whether the same request may well succeed later. */
bool kube_error_is_passing(const GError *error);

/* This machine's address on the last connection to the API server, or NULL before any. */
char *kube_client_own_address(KubeClient *client);

/* Sleeps, and returns false as soon as the client is cancelled. */
bool kube_client_pause(KubeClient *client, int time_ms);

/* Makes every request fail from now on, including those under way. */
void kube_client_cancel(KubeClient *client);

void kube_client_free(KubeClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KubeClient, kube_client_free)
