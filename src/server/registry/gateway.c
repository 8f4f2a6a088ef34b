#include "server/registry/gateway.h"

#include "engine/image/manifest.h"
#include "http/status.h"
#include "server/accounts/tokens.h"
#include "server/audit/audit.h"
#include "server/environments/insider.h"
#include "server/images/resolve.h"
#include "server/registry/daemon.h"
#include "server/registry/request.h"

#include <string.h>

typedef struct Operation {
    const char *methods;
    /* What follows the repository's name. One that ends in a slash is followed by the subject. */
    const char *suffix;
    Right right; /* RIGHT_NONE if the path has no repository. */
    RegistryHandler *handle;
    const char *missing;     /* The API's code for ERROR_NOT_FOUND. */
    RegistryHandler *expect; /* Only if it takes a body. */
} Operation;

static bool greet(RegistryRequest *request, GError **error G_GNUC_UNUSED)
{
    return registry_reply(request, 200, json_object());
}

/* clang-format off */
static const Operation endpoints[] = {
    {"GET HEAD",  "",                RIGHT_NONE, greet},
    {"GET",       "_catalog",        RIGHT_NONE, registry_list_repositories},
    {"GET",       "/tags/list",      RIGHT_PULL, registry_list_tags,       "NAME_UNKNOWN"},
    {"GET HEAD",  "/manifests/",     RIGHT_PULL, registry_get_manifest,    "MANIFEST_UNKNOWN"},
    {"PUT",       "/manifests/",     RIGHT_PUSH, registry_put_manifest,    "MANIFEST_BLOB_UNKNOWN",
     registry_expect_manifest},
    {"DELETE",    "/manifests/",     RIGHT_PUSH, registry_delete_manifest, "MANIFEST_UNKNOWN"},
    {"POST",      "/blobs/uploads/", RIGHT_PUSH, registry_start_upload,    "NAME_UNKNOWN"},
    {"PATCH PUT", "/blobs/uploads/", RIGHT_PUSH, registry_end_chunk,       "BLOB_UPLOAD_UNKNOWN",
     registry_expect_chunk},
    {"GET",       "/blobs/uploads/", RIGHT_PUSH, registry_get_upload,      "BLOB_UPLOAD_UNKNOWN"},
    {"DELETE",    "/blobs/uploads/", RIGHT_PUSH, registry_cancel_upload,   "BLOB_UPLOAD_UNKNOWN"},
    {"GET HEAD",  "/blobs/",         RIGHT_PULL, registry_get_blob,        "BLOB_UNKNOWN"},
};
/* clang-format on */

/* Returns the repository's name, which is empty if the endpoint takes none. */
static char *match(const Operation *endpoint, const char *method, const char *path, char **subject)
{
    g_auto(GStrv) methods = g_strsplit(endpoint->methods, " ", -1);
    if (!g_strv_contains((const char *const *)methods, method)) {
        return NULL;
    }
    if (endpoint->right == RIGHT_NONE) {
        return g_str_equal(path, endpoint->suffix) ? g_strdup("") : NULL;
    }
    const char *suffix = g_strrstr(path, endpoint->suffix);
    const char *rest = suffix ? suffix + strlen(endpoint->suffix) : NULL;
    if (!rest || strchr(rest, '/') || (*rest && !g_str_has_suffix(endpoint->suffix, "/"))) {
        return NULL;
    }
    *subject = g_strdup(rest);
    return g_strndup(path, suffix - path);
}

static char *route(RegistryRequest *request, GError **error)
{
    const char *path = http_request_path(request->http);
    path += MIN(strlen(path), strlen(REGISTRY_PREFIX));
    for (size_t i = 0; i < G_N_ELEMENTS(endpoints); i++) {
        char *name =
            match(&endpoints[i], http_request_method(request->http), path, &request->subject);
        if (name) {
            request->endpoint = &endpoints[i];
            return name;
        }
    }
    error_set(error, ERROR_NOT_FOUND, "the registry does not take this request");
    return NULL;
}

/* Docker sends a name and a password. The password is the token, and the name does not matter. */
static char *presented_token(const HttpRequest *http)
{
    const char *header = http_request_header(http, "Authorization");
    const char *value = header ? strchr(header, ' ') : NULL;
    if (!value || g_ascii_strncasecmp(header, "Basic ", strlen("Basic ")) != 0) {
        return value ? g_strdup(value + 1) : NULL;
    }
    gsize size = 0;
    g_autofree char *pair = (char *)g_base64_decode(value + 1, &size);
    const char *colon = size > 0 ? memchr(pair, ':', size) : NULL;
    return colon ? g_strndup(colon + 1, pair + size - colon - 1) : NULL;
}

static bool authenticate(Db *db, RegistryRequest *request, GError **error)
{
    int64_t job_id = insider_job(request->http);
    if (job_id) {
        request->being_built = insider_authenticate_build(db, job_id, &request->actor, error);
        return request->being_built;
    }
    g_autofree char *token = presented_token(request->http);
    if (!token || !g_str_has_prefix(token, "berth_")) {
        return fail(error, ERROR_UNAUTHENTICATED,
                    "sign in with \"docker login\", giving a token from \"berth token create\" as "
                    "the password");
    }
    return token_authenticate(db, token, &request->actor, error);
}

/* Whatever a Dockerfile runs can ask too, so it may store only the one image. */
static bool authorize_build(Db *db, RegistryRequest *request, const char *name, GError **error)
{
    const Actor *owner = &request->actor;
    if (request->endpoint->right < RIGHT_PUSH) {
        request->actor.administrator = false;
        return request->endpoint->right == RIGHT_NONE ||
               repository_find_short(db, owner, name, RIGHT_PULL, &request->repository, error);
    }
    ImageName wanted;
    Repository *target = &request->repository;
    if (!image_name_parse(request->being_built, &wanted, error) ||
        !repository_plan_short(db, owner, wanted.path, target, error)) {
        return false;
    }
    RegistryHandler *handle = request->endpoint->handle;
    return ((g_str_equal(name, wanted.path) || g_str_equal(name, target->name)) &&
            handle != registry_delete_manifest &&
            (handle != registry_put_manifest || g_str_equal(request->subject, wanted.tag))) ||
           fail(error, ERROR_FORBIDDEN, "this build may store only %s", request->being_built);
}

static bool authorize(Db *db, RegistryRequest *request, const char *name, GError **error)
{
    if (request->being_built) {
        return authorize_build(db, request, name, error);
    }
    ImageName parsed;
    switch (request->endpoint->right) {
    case RIGHT_NONE:
        return true;
    case RIGHT_PULL:
        return repository_find(db, &request->actor, name, RIGHT_PULL, &request->repository, error);
    default:
        return image_name_parse(name, &parsed, error) &&
               (g_str_equal(parsed.path, name) ||
                fail(error, ERROR_INVALID, "%s is not a repository's name", name)) &&
               repository_plan(db, &request->actor, name, &request->repository, error);
    }
}

static bool admit(RegistryRequest *request, GError **error)
{
    request->query =
        g_uri_parse_params(http_request_query(request->http), -1, "&", G_URI_PARAMS_NONE, NULL);
    if (!request->query) {
        return fail(error, ERROR_INVALID, "the query is not percent-encoded UTF-8");
    }
    g_auto(DbReader) reader = db_read(request->server->readers, error);
    if (!reader.db || !authenticate(reader.db, request, error) ||
        !crowd_admit_user(request->server->crowd, &request->actor, &request->place, error) ||
        !images_are_available(request->server, error)) {
        return false;
    }
    g_autofree char *name = route(request, error);
    return name && authorize(reader.db, request, name, error);
}

/* Told that a manifest is invalid, skopeo converts it to other kinds and reports only the last
 * failure. "DENIED" makes every client show the message and stop. */
static void reply_error(RegistryRequest *request, const GError *error)
{
    ErrorCode code = error_code(error);
    const char *name = "DENIED";
    if (code == ERROR_UNAUTHENTICATED) {
        name = "UNAUTHORIZED";
        http_add_header(request->http, "WWW-Authenticate", "Basic realm=\"Berth\"");
    } else if (code == ERROR_NOT_FOUND) {
        name = request->endpoint ? request->endpoint->missing : "UNSUPPORTED";
    } else if (code == ERROR_INTERNAL || code == ERROR_NO_SPACE) {
        g_warning("the registry: %s", error->message);
    }
    registry_reply(
        request, http_status_for(code),
        json_pack("{s[{ss? so}]}", "errors", "code", name, "message", json_text(error->message)));
}

static void request_free(void *data)
{
    RegistryRequest *request = data;
    if (request->exchange) {
        exchange_free(request->exchange);
        registry_daemon_release(request->server->registry);
    }
    g_clear_pointer(&request->pruning_held_off, g_rw_lock_reader_locker_free);
    if (request->upload_in_doubt) {
        registry_abandon_upload(request);
    }
    g_clear_pointer(&request->manifest, g_byte_array_unref);
    g_clear_pointer(&request->query, g_hash_table_unref);
    g_clear_error(&request->refusal);
    crowd_leave(&request->place);
    g_free(request->subject);
    g_free(request->being_built);
    g_free(request);
}

static void on_begin(HttpRequest *http, void *server)
{
    RegistryRequest *request = g_new0(RegistryRequest, 1);
    request->server = server;
    request->http = http;
    http_request_set_data(http, request, request_free);
    http_add_header(http, "Docker-Distribution-API-Version", "registry/2.0");
    /* What a tenant pushed must never become a page of this origin. */
    http_add_header(http, "X-Content-Type-Options", "nosniff");
    http_add_header(http, "Content-Security-Policy", "sandbox");
    http_add_header(http, "Cache-Control", "no-store");
    if (!admit(request, &request->refusal)) {
        reply_error(request, request->refusal);
    } else if (request->endpoint->expect) {
        request->endpoint->expect(request, &request->refusal);
    }
}

/* Clients read no answer until they have sent all, so a refused body is read to its end. */
static bool on_body(HttpRequest *http, const void *piece, size_t size, void *server G_GNUC_UNUSED)
{
    RegistryRequest *request = http_request_data(http);
    request->received_bytes += (int64_t)size;
    if (request->refusal || !request->endpoint->expect) {
        return request->received_bytes <= request->server->config->upload_bytes_max;
    }
    if (!request->manifest) {
        registry_pass_chunk(request, piece, size, &request->refusal);
    } else if (request->received_bytes > MANIFEST_BYTES_MAX) {
        error_set(&request->refusal, ERROR_TOO_LARGE,
                  "the manifest is larger than the limit of %d MiB", MANIFEST_BYTES_MAX >> 20);
    } else {
        g_byte_array_append(request->manifest, piece, size);
    }
    return true;
}

static void on_end(HttpRequest *http, void *server G_GNUC_UNUSED)
{
    RegistryRequest *request = http_request_data(http);
    if (request->refusal || !request->endpoint->handle(request, &request->refusal)) {
        reply_error(request, request->refusal);
    } else if (request->manifest || request->endpoint->handle == registry_delete_manifest) {
        audit_post_request(
            request->server, http,
            (AuditEntry){http_request_method(http), http_request_path(http), request->actor.name});
    }
    g_clear_pointer(&request->pruning_held_off, g_rw_lock_reader_locker_free);
}

bool registry_gateway_begin(HttpRequest *http, Server *server)
{
    static const HttpHandler handler = {on_begin, on_body, on_end};
    const char *path = http_request_path(http);
    bool wanted = g_str_has_prefix(path, REGISTRY_PREFIX) || g_str_equal(path, "/v2");
    if (wanted) {
        http_request_hand_over(http, &handler, server);
    }
    return wanted;
}
