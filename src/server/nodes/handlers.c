#include "server/nodes/handlers.h"

#include "server/api/page.h"
#include "server/jobs/queue.h"
#include "server/logs/logs.h"
#include "server/nodes/nodes.h"
#include "server/runner/runner.h"

static json_t *node_to_json(Db *db G_GNUC_UNUSED, Rows *row, void *data,
                            GError **error G_GNUC_UNUSED)
{
    const Server *server = data;
    const char *name = rows_text(row, "name");
    g_autoptr(json_t) inventory = json_loads(rows_text(row, "inventory"), 0, NULL);
    g_autoptr(Link) link = nodes_link(server->nodes, name, NULL);
    Resources size = inventory_size(inventory), room = {0};
    g_auto(GStrv) free_gpus = queue_room(server->queue, name, &room);
    json_t *gpus = json_object_get(inventory, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        bool is_free = g_strv_contains((const char *const *)free_gpus, json_get_text(gpu, "id"));
        json_object_set_new(gpu, "free", json_boolean(is_free));
    }
    json_t *json = json_object();
    json_object_set_new(json, "name", json_string(name));
    json_object_set_new(json, "connected", json_boolean(link));
    json_object_set_new(json, "simulated", json_boolean(json_get_bool(inventory, "simulated")));
    json_object_set_new(json, "cpus", json_milli(size.cpu_milli));
    json_object_set_new(json, "free_cpus", json_milli(room.cpu_milli));
    json_object_set_new(json, "memory_bytes", json_integer(size.memory_bytes));
    json_object_set_new(json, "free_memory_bytes", json_integer(room.memory_bytes));
    json_object_set(json, "gpus", gpus);
    return json;
}

bool list_nodes(Call *call, GError **error)
{
    const Listing listing = {
        .key = PAGE_BY_NAME,
        .sql = "SELECT name, inventory FROM nodes WHERE name > $1 ORDER BY name LIMIT $2",
        .to_json = node_to_json,
        .data = call->server,
    };
    return call_reply_page(call, &listing, error);
}

typedef struct {
    Server *server;
    char *node; /* NULL until its `hello` has been accepted. */
} AgentSession;

static bool accept_hello(AgentSession *session, Link *link, const json_t *hello, GError **error)
{
    const char *node = json_get_text(hello, "node");
    if (g_strcmp0(json_get_text(hello, "type"), "hello") != 0 || !node ||
        json_get_integer(hello, "protocol") != LINK_PROTOCOL) {
        return fail(error, ERROR_INVALID, "it does not speak protocol %d; upgrade berth-agent",
                    LINK_PROTOCOL);
    }
    if (!nodes_join(session->server->nodes, node, hello, link, error)) {
        return false;
    }
    session->node = g_strdup(node);
    return true;
}

static void on_message(Link *link, json_t *message, void *data)
{
    AgentSession *session = data;
    g_autoptr(GError) error = NULL;
    if (session->node || accept_hello(session, link, message, &error)) {
        runner_hear(session->server->runner, session->node, message);
    } else {
        g_warning("refused an agent: %s", error->message);
        link_close(link);
    }
}

static void on_log(Link *link G_GNUC_UNUSED, WorkerId worker, int64_t offset, const void *bytes,
                   size_t size, void *data)
{
    const AgentSession *session = data;
    if (session->node) {
        logs_append(session->server->logs, session->node, worker, offset, bytes, size);
    }
}

static void serve_agent(WebSocket *socket, void *server)
{
    static const LinkHandler handler = {.message = on_message, .log = on_log};
    AgentSession session = {.server = server};
    g_autoptr(Link) link = link_new();
    link_run(link, socket, &handler, &session);
    if (session.node) {
        nodes_leave(session.server->nodes, session.node, link);
        g_free(session.node);
    }
}

bool connect_agent(Call *call, GError **error)
{
    return http_respond_websocket(call->http, serve_agent, call->server, error);
}
