/* One request to /v2/, as its handler sees it. Private to this folder. */
#pragma once

#include "base/error.h"
#include "http/client/exchange.h"
#include "http/server/server.h"
#include "server/api/crowd.h"
#include "server/images/allowance.h"
#include "server/server.h"

#define REGISTRY_PREFIX "/v2/"

typedef struct {
    Server *server;
    HttpRequest *http;
    const struct Operation *endpoint;
    Actor actor;
    CrowdPlace place;
    char *being_built;     /* The name of its image, if a build is asking. */
    Repository repository; /* On which the actor has the right that the endpoint needs. */
    char *subject;         /* The tag, the digest or the upload's id in the path. */
    GHashTable *query;     /* Decoded. */

    GByteArray *manifest; /* A body is gathered here, or else passed on. */
    int64_t received_bytes;
    Allowance allowance;
    int64_t uploaded_bytes; /* By earlier requests of this upload. */
    bool upload_in_doubt;   /* Its lease does not count all that the registry was sent. */
    GRWLockReaderLocker *pruning_held_off;
    Exchange *exchange;
    GError *refusal;
} RegistryRequest;

/* Responds and returns true, or returns false and leaves the error to be sent. */
typedef bool RegistryHandler(RegistryRequest *request, GError **error);

RegistryHandler registry_list_repositories, registry_list_tags;
RegistryHandler registry_get_manifest, registry_put_manifest, registry_delete_manifest;
RegistryHandler registry_get_blob, registry_start_upload, registry_get_upload,
    registry_cancel_upload, registry_end_chunk;

/* These come before the body, and do not respond. */
RegistryHandler registry_expect_manifest, registry_expect_chunk;

/* Takes a piece of an upload. */
bool registry_pass_chunk(RegistryRequest *request, const void *piece, size_t size, GError **error);

/* Has what is left of an upload collected. */
void registry_abandon_upload(RegistryRequest *request);

/* Begins the request's one exchange with the registry, under the same method. `target` is within
 * the registry's repository. */
bool registry_ask(RegistryRequest *request, const char *target, int64_t length, GError **error);

const HttpResponse *registry_await(RegistryRequest *request, GError **error);

/* Responds with what the registry answers. */
bool registry_relay(RegistryRequest *request, GError **error);

/* A 201 for a blob or a manifest, as `kind` says. Always true. */
bool registry_reply_created(RegistryRequest *request, const char *kind, const char *digest);

/* Takes over `body`. Always true. */
bool registry_reply(RegistryRequest *request, int status, json_t *body);

/* Whether the request's repository has that blob. Anything but a digest is ERROR_NOT_FOUND. */
bool registry_require_blob(const RegistryRequest *request, const char *digest, GError **error);
