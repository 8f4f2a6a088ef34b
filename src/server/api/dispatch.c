#include "server/api/dispatch.h"

#include "base/units.h"
#include "http/servers.h"
#include "server/api/gate.h"
#include "server/api/router.h"
#include "server/api/routes.h"
#include "server/api/upload.h"
#include "server/audit/calls.h"
#include "server/console/pages.h"
#include "server/registry/gateway.h"
#include "server/site/proxies.h"
#include "server/standby/election.h"
#include "spec/volume.h"

#include <string.h>

/* After a refusal in mid-body we read on this far, so that the client can be told why. */
#define DISCARD_BYTES_MAX (64 * MIB)

static void call_free(void *data)
{
    Call *call = data;
    crowd_leave(&call->place);
    g_free(call->name);
    g_free(call->agent_node);
    g_hash_table_unref(call->query);
    g_clear_pointer(&call->body, document_free);
    g_clear_pointer(&call->upload, upload_free);
    g_clear_pointer(&call->subscription, subscription_end);
    g_byte_array_unref(call->received);
    g_clear_error(&call->refusal);
    g_free(call);
}

static int64_t body_bytes_max(const Call *call)
{
    const Config *config = call->server->config;
    switch (call->route->body) {
    case BODY_SNAPSHOT:
        /* The limit is on the contents; this allows for tar's headers and padding. */
        return config->snapshot_bytes_max + config->snapshot_files_max * 2 * KIB + MIB;
    case BODY_ARCHIVE:
        return config->upload_bytes_max;
    case BODY_PIECE:
        return VOLUME_PIECE_BYTES_MAX;
    default:
        return DOCUMENT_BYTES_MAX;
    }
}

static bool check_size(const Call *call, int64_t size_bytes, GError **error)
{
    if (size_bytes <= body_bytes_max(call)) {
        return true;
    }
    g_autofree char *limit = size_format_rounded(body_bytes_max(call));
    return fail(error, ERROR_TOO_LARGE, "the request's body is larger than the limit of %s", limit);
}

static bool expect_body(Call *call, GError **error)
{
    int64_t length = http_request_length(call->http);
    if (!check_size(call, length, error)) {
        return false;
    }
    if (call->route->body != BODY_SNAPSHOT && call->route->body != BODY_ARCHIVE) {
        return true;
    }
    call->upload = upload_begin(call->server->state, length, error);
    return call->upload;
}

/* Agents are not counted, and nor is a probe of our health, which is answered at once. */
static bool count_in(Call *call, GError **error)
{
    const Server *server = call->server;
    if (call->actor.user_id) {
        return crowd_admit_user(server->crowd, &call->actor, &call->place, error);
    }
    if (call->route->body == BODY_NONE) {
        return true;
    }
    g_autofree char *address = proxies_client_of(server->config->proxies, call->http);
    return crowd_admit_stranger(server->crowd, address, &call->place, error);
}

static void refuse(Call *call, const GError *error)
{
    audit_refusal(call, error);
    call_reply_error(call, error);
}

static void on_begin(HttpRequest *http, void *server)
{
    if (registry_gateway_begin(http, server) || console_respond(http)) {
        return;
    }
    Call *call = g_new0(Call, 1);
    call->server = server;
    call->http = http;
    call->query = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    call->received = g_byte_array_new();
    http_request_set_data(http, call, call_free);
    /* Responses quote users' text, which a browser must never take for a page. */
    http_add_header(http, "X-Content-Type-Options", "nosniff");
    http_add_header(http, "Cache-Control", "no-store");
    g_autofree char *urls = call->server->election ? election_urls(call->server->election) : NULL;
    if (urls) {
        http_add_header(http, HEADER_SERVERS, urls);
    }

    g_autoptr(GError) error = NULL;
    if (!router_match(call, &error) || !gate_admit(call, &error) || !count_in(call, &error) ||
        !expect_body(call, &error)) {
        refuse(call, error);
    }
}

static bool on_body(HttpRequest *http, const void *piece, size_t size, void *server G_GNUC_UNUSED)
{
    Call *call = http_request_data(http);
    call->received_bytes += (int64_t)size;
    if (call->refusal || !check_size(call, call->received_bytes, &call->refusal)) {
        return call->received_bytes < body_bytes_max(call) + DISCARD_BYTES_MAX;
    }
    if (call->upload) {
        upload_append(call->upload, piece, size, &call->refusal);
    } else {
        g_byte_array_append(call->received, piece, size);
    }
    return true;
}

static bool parse_body(Call *call, GError **error)
{
    if (call->route->body != BODY_DOCUMENT) {
        return true;
    }
    const char *type = http_request_header(call->http, "Content-Type");
    DocumentFormat format = type && strstr(type, "yaml") ? DOCUMENT_YAML : DOCUMENT_JSON;
    call->body =
        document_parse((const char *)call->received->data, call->received->len, format, error);
    return call->body;
}

static void on_end(HttpRequest *http, void *server G_GNUC_UNUSED)
{
    Call *call = http_request_data(http);
    db_read_on_behalf_of(call->actor.user_id);
    if (call->refusal || !parse_body(call, &call->refusal) || !audit_handle(call, &call->refusal)) {
        refuse(call, call->refusal);
    }
    db_read_on_behalf_of(0);
}

const HttpHandler api_handler = {on_begin, on_body, on_end};
