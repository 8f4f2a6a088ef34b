/* What a node's agent tells a real server. Each line of the input is a JSON object, in which JOB
 * stands for the id of the input's one job. It is sent as it is, unless it has a `step`:
 *
 *   submit, stop, restart   the user does that; `job` names one of `specs`
 *   await                   waits a moment for the server's message of that `type`
 *   end                     the container of `worker` ends
 *   log                     `worker` prints `text` at `offset`
 *   desk                    `worker` calls berth-job with `args`
 *
 * Afterwards the API must still answer, and a sound agent must be able to end the job. */
#include "base/clock.h"
#include "base/fd.h"
#include "site.h"
#include "stand_in_engine.h"
#include "targets.h"
#include "wire/frames.h"
#include "wire/link.h"

#include <inttypes.h>
#include <poll.h>

#define NODE "node"

enum {
    LINES_MAX = 60,
    /* What is awaited may never come, and an input that goes on without it is as good a one. */
    MOMENT_MS = 50,
    PATIENCE_MS = 50000,
    POLL_US = 2000,
};

static const char specs[] =
    "{\"plain\": {\"command\": \"true\", \"gpus\": 1, \"time\": \"1h\", \"retries\": 1},"
    " \"gang\": {\"command\": \"true\", \"gpus\": 1, \"workers\": 2, \"framework\": \"pytorch\"},"
    " \"kept\": {\"command\": \"true\", \"keep_alive\": true, \"gpus\": 0.5}}";

typedef struct {
    WebSocket *socket;
    Link *link;
    GThread *thread;
    GAsyncQueue *heard; /* The server's messages. */
} Agent;

static void on_message(Link *link G_GNUC_UNUSED, json_t *message, void *heard)
{
    g_async_queue_push(heard, json_deep_copy(message));
}

static void *listen_to_server(void *data)
{
    const Agent *agent = data;
    link_run(agent->link, agent->socket, &(LinkHandler){on_message}, agent->heard);
    return NULL;
}

static void message_free(void *message)
{
    json_decref(message);
}

static Agent *agent_connect(void)
{
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){http_client_websocket(site_get()->agent, "/api/v1/agent", NULL), link_new(),
                     .heard = g_async_queue_new_full(message_free)};
    g_assert_nonnull(agent->socket);
    agent->thread = g_thread_new("agent", listen_to_server, agent);
    return agent;
}

static void agent_free(Agent *agent)
{
    link_close(agent->link);
    g_thread_join(agent->thread);
    link_unref(agent->link);
    websocket_free(agent->socket);
    g_async_queue_unref(agent->heard);
    g_free(agent);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_free)

/* Returns once the server has taken all that was sent, since it closes such a channel in turn. */
static void catch_up(const Agent *agent)
{
    auto_fd int channel = link_open_channel(agent->link, json_pack("{ss}", "type", "none"), NULL);
    g_assert_true(channel < 0 || poll(&(struct pollfd){channel, POLLIN}, 1, PATIENCE_MS) != 0);
}

static void await_message(const Agent *agent, const char *type)
{
    for (bool is_over = false; !is_over;) {
        g_autoptr(json_t) message = g_async_queue_timeout_pop(agent->heard, MOMENT_MS * 1000L);
        is_over = !message || g_strcmp0(json_get_text(message, "type"), type) == 0;
    }
}

static void call_desk(const Agent *agent, const json_t *step)
{
    auto_fd int channel = link_open_channel(
        agent->link, json_pack("{ss ss?}", "type", "desk", "worker", json_get_text(step, "worker")),
        NULL);
    g_auto(GStrv) words = json_to_strv(json_object_get(step, "args"));
    auto_record RecordWriter call = {0};
    for (char **word = words; *word; word++) {
        record_add_text(&call, "arg", *word);
    }
    if (channel >= 0 && call.size > 0) {
        frames_answer(channel, FRAME_CALL, record_written(&call));
        poll(&(struct pollfd){channel, POLLIN}, 1, MOMENT_MS);
    }
}

static int64_t submit(const char *name)
{
    g_autoptr(json_t) all = json_loads(specs, 0, NULL);
    g_autofree char *spec =
        json_encode(json_object_get(all, name ?: "") ?: json_object_get(all, "plain"));
    g_autoptr(json_t) job = site_call("POST", spec, "/jobs");
    return json_get_integer(job, "id");
}

static void take_step(const Agent *agent, const json_t *step, int64_t *job)
{
    const char *name = json_get_text(step, "step"), *text = json_get_text(step, "text") ?: "";
    WorkerId worker = {0};
    worker_id_parse(json_get_text(step, "worker"), &worker);
    catch_up(agent);
    if (g_str_equal(name, "submit") && !*job) {
        *job = submit(json_get_text(step, "job"));
    } else if (g_str_equal(name, "stop") || g_str_equal(name, "restart")) {
        json_decref(site_call("POST", "{}", "/jobs/%" PRId64 "/%s", *job, name));
    } else if (g_str_equal(name, "await")) {
        await_message(agent, json_get_text(step, "type"));
    } else if (g_str_equal(name, "end")) {
        stand_in_engine_end(site_get()->server->engine, worker);
    } else if (g_str_equal(name, "log")) {
        link_send_log(agent->link, worker, json_get_integer(step, "offset"), text, strlen(text));
    } else if (g_str_equal(name, "desk")) {
        call_desk(agent, step);
    }
}

static void play_line(const Agent *agent, const char *line, int64_t *job)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, *job);
    g_autoptr(GString) text = g_string_new(line);
    g_string_replace(text, "JOB", id, 0);
    g_autoptr(json_t) message = json_loads(text->str, 0, NULL);
    if (json_get_text(message, "step")) {
        take_step(agent, message, job);
    } else if (json_get_text(message, "type")) {
        /* Or there would be no telling what to clear away. */
        if (g_str_equal(json_get_text(message, "type"), "hello")) {
            json_object_set_new(message, "node", json_string(NODE));
        }
        link_send(agent->link, json_incref(message));
    }
}

static void read_views(int64_t job)
{
    static const char *const of_site[] = {"map", "metrics", "nodes", "caches", "queue"};
    static const char *const of_job[] = {"", "/workers", "/checkpoints", "/curves", "/goodput"};
    for (size_t i = 0; i < G_N_ELEMENTS(of_site); i++) {
        g_autoptr(json_t) view = site_call("GET", NULL, "/%s", of_site[i]);
        g_assert_nonnull(view);
    }
    for (size_t i = 0; job && i < G_N_ELEMENTS(of_job); i++) {
        json_decref(site_call("GET", NULL, "/jobs/%" PRId64 "%s", job, of_job[i]));
    }
}

static bool has_finished(int64_t id)
{
    g_autoptr(json_t) job = site_call("GET", NULL, "/jobs/%" PRId64, id);
    return json_has_value(job, "finished_at");
}

/* As a new agent, which has none of the job's folders. */
static void end_job(int64_t job)
{
    json_decref(site_call("POST", "{}", "/jobs/%" PRId64 "/stop", job));
    g_autoptr(Agent) agent = agent_connect();
    link_send(agent->link,
              json_pack("{ss si ss}", "type", "hello", "protocol", LINK_PROTOCOL, "node", NODE));
    for (int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS; !has_finished(job);) {
        g_assert_cmpint(clock_monotonic_ms(), <, deadline_ms);
        for (json_t *message; (message = g_async_queue_timeout_pop(agent->heard, POLL_US));) {
            if (g_str_equal(json_get_text(message, "type"), "finish")) {
                json_object_set_new(message, "type", json_string("finished"));
                link_send(agent->link, json_incref(message));
            }
            json_decref(message);
        }
    }
    catch_up(agent);
    json_decref(site_call("GET", NULL, "/jobs/%" PRId64 "/goodput", job));
    json_decref(site_call("GET", NULL, "/usage"));
}

/* With it goes its quarantine. The server refuses until it has seen its agent leave. */
static void remove_node(void)
{
    for (int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;; g_usleep(POLL_US)) {
        g_assert_cmpint(clock_monotonic_ms(), <, deadline_ms);
        g_autoptr(json_t) removed = site_call("DELETE", NULL, "/nodes/" NODE);
        g_autoptr(json_t) left = removed ? NULL : site_call("GET", NULL, "/nodes/" NODE);
        if (!left) {
            return;
        }
    }
}

/* Returns the job's id, or 0. */
static int64_t play(const char *script)
{
    g_auto(GStrv) lines = g_strsplit(script, "\n", LINES_MAX);
    g_autoptr(Agent) agent = agent_connect();
    int64_t job = 0;
    for (char **line = lines; *line; line++) {
        play_line(agent, *line, &job);
    }
    catch_up(agent);
    read_views(job);
    return job;
}

void fuzz_agent(Input input)
{
    int64_t job = play(input.bytes);
    if (job) {
        end_job(job);
    }
    remove_node();
}
