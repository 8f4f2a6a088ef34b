#include "server/registry/request.h"

#include "engine/image/digest.h"
#include "server/images/blobs.h"
#include "server/registry/daemon.h"
#include "server/registry/leases.h"

#include <string.h>

#define INNER_PREFIX REGISTRY_PREFIX BLOBS_REPOSITORY "/"

/* The registry refuses an OCI manifest to a client that does not name its type, even by digest. */
#define ACCEPT_ALL "Accept: " OCI_TYPE("manifest.v1+json") ", " OCI_TYPE("index.v1+json")

bool registry_ask(RegistryRequest *request, const char *target, int64_t length, GError **error)
{
    static const char *const passed[] = {"Content-Range", "Range", "Content-Type"};
    /* Told that a blob is a form, the registry would read the digest from it, not from our query.
     */
    size_t passed_count = G_N_ELEMENTS(passed) - !request->manifest;
    const char *socket = registry_daemon_hold(request->server->registry, error);
    if (!socket) {
        return false;
    }
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headers, g_strdup(ACCEPT_ALL));
    for (size_t i = 0; i < passed_count; i++) {
        const char *value = http_request_header(request->http, passed[i]);
        if (value && !strpbrk(value, "\r\n")) {
            g_ptr_array_add(headers, g_strconcat(passed[i], ": ", value, NULL));
        }
    }
    g_ptr_array_add(headers, NULL);
    g_autofree char *whole = g_strconcat(INNER_PREFIX, target, NULL);
    request->exchange = exchange_begin(&(ExchangeRequest){
        socket, http_request_method(request->http), whole, (char **)headers->pdata, length});
    return true;
}

const HttpResponse *registry_await(RegistryRequest *request, GError **error)
{
    const HttpResponse *response = exchange_await(request->exchange, error);
    if (!response) {
        g_prefix_error(error, "the registry failed: ");
    }
    return response;
}

static void add_location(RegistryRequest *request, const char *target)
{
    g_autofree char *location =
        g_strconcat(REGISTRY_PREFIX, request->repository.name, "/", target, NULL);
    http_add_header(request->http, "Location", location);
}

bool registry_relay(RegistryRequest *request, GError **error)
{
    static const char *const passed[] = {
        "content-type",       "content-range", "accept-ranges",        "range",
        "docker-upload-uuid", "etag",          "docker-content-digest"};
    const HttpResponse *response = registry_await(request, error);
    if (!response) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++) {
        const char *value = g_hash_table_lookup(response->headers, passed[i]);
        if (value) {
            http_add_header(request->http, passed[i], value);
        }
    }
    const char *location = g_hash_table_lookup(response->headers, "location");
    if (location && g_str_has_prefix(location, INNER_PREFIX)) {
        add_location(request, location + strlen(INNER_PREFIX));
    }
    const char *length = g_hash_table_lookup(response->headers, "content-length");
    http_respond_relayed(request->http, (int)response->status,
                         length ? g_ascii_strtoll(length, NULL, 10) : -1, exchange_read,
                         request->exchange);
    return true;
}

bool registry_reply_created(RegistryRequest *request, const char *kind, const char *digest)
{
    g_autofree char *target = g_strconcat(kind, "/", digest, NULL);
    add_location(request, target);
    http_add_header(request->http, "Docker-Content-Digest", digest);
    http_respond(request->http, 201, NULL, NULL);
    return true;
}

bool registry_reply(RegistryRequest *request, int status, json_t *body)
{
    g_autoptr(json_t) owned = body;
    char *text = json_encode(owned);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    http_respond(request->http, status, "application/json", bytes);
    return true;
}

bool registry_require_blob(const RegistryRequest *request, const char *digest, GError **error)
{
    if (!digest_hex(digest)) {
        return fail(error, ERROR_NOT_FOUND, "this registry knows only SHA-256 digests");
    }
    g_auto(DbReader) reader = db_read(request->server->readers, error);
    g_autoptr(Rows) held =
        reader.db ? holding_find(reader.db, request->repository.id, digest, error) : NULL;
    return held;
}
