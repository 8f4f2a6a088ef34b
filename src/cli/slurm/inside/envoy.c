#include "cli/slurm/inside/envoy.h"

#include "base/clock.h"
#include "base/lock.h"
#include "cli/api.h"

#include <signal.h>

enum {
    PATIENCE_S = 5,
    PAUSE_MS = 1000,
};

struct Envoy {
    int64_t job;
    GThread *thread;

    GMutex lock; /* Guards what follows. */
    GCond changed;
    GQueue reports;
    bool probes, ending;
    int64_t answered_since_ms;
};

/* By the worker's own socket, whatever the job's variables say of other servers. */
static json_t *call(const char *method, const char *path, const json_t *body, GError **error)
{
    g_autoptr(ServerUrl) url = server_url_parse("http://localhost", NULL);
    Cli cli = {0};
    json_t *answer = NULL;
    if (api_connect(&cli, &(Settings){url, .socket_path = g_getenv("BERTH_SOCKET")}, error)) {
        const HttpCall request = {method, path, body, .patience_s = PATIENCE_S};
        answer = api_ask(&cli, &request, error);
        http_client_free(cli.client);
    }
    server_url_free(cli.url);
    return answer;
}

/* With no report it only asks whether the server is there. A refusal is an answer too. */
static bool is_answered(const Envoy *envoy, const json_t *report)
{
    g_autofree char *path = api_path("/jobs/%" PRId64 "/steps", envoy->job);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer =
        report ? call("POST", path, report, &error) : call("GET", "/info", NULL, &error);
    return answer || error_code(error) != ERROR_UNAVAILABLE;
}

/* False when there is no more to do. */
static bool await_work(Envoy *envoy, bool rests, json_t **report)
{
    LOCK(&envoy->lock);
    gint64 until_us = g_get_monotonic_time() + PAUSE_MS * G_TIME_SPAN_MILLISECOND;
    while (!envoy->ending && (rests || !envoy->reports.length) &&
           g_cond_wait_until(&envoy->changed, &envoy->lock, until_us)) {
    }
    while (!envoy->ending && !envoy->probes && !envoy->reports.length) {
        g_cond_wait(&envoy->changed, &envoy->lock);
    }
    *report = g_queue_peek_head(&envoy->reports);
    return *report || !envoy->ending;
}

static bool note_outcome(Envoy *envoy, const json_t *report, bool answered)
{
    LOCK(&envoy->lock);
    if (answered && report) {
        json_decref(g_queue_pop_head(&envoy->reports));
    }
    envoy->answered_since_ms =
        answered && envoy->probes ? envoy->answered_since_ms ?: clock_monotonic_ms() : 0;
    return answered || !envoy->ending;
}

static void *run_errands(void *data)
{
    Envoy *envoy = data;
    /* The loop has to hear of a stop before it hears what the stop has made srun say. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    bool answered = true;
    for (json_t *report; await_work(envoy, !answered, &report);) {
        answered = is_answered(envoy, report);
        if (!note_outcome(envoy, report, answered)) {
            break;
        }
    }
    return NULL;
}

Envoy *envoy_new(int64_t job)
{
    Envoy *envoy = g_new(Envoy, 1);
    *envoy = (Envoy){job, .reports = G_QUEUE_INIT};
    g_mutex_init(&envoy->lock);
    g_cond_init(&envoy->changed);
    envoy->thread = g_thread_new("envoy", run_errands, envoy);
    return envoy;
}

void envoy_report_step(Envoy *envoy, json_t *report)
{
    LOCK(&envoy->lock);
    g_queue_push_tail(&envoy->reports, report);
    g_cond_signal(&envoy->changed);
}

int64_t envoy_answered_since_ms(Envoy *envoy, bool wanted)
{
    LOCK(&envoy->lock);
    if (envoy->probes != wanted) {
        envoy->probes = wanted;
        envoy->answered_since_ms = 0;
        g_cond_signal(&envoy->changed);
    }
    return envoy->answered_since_ms;
}

char *envoy_ask_cause(const Envoy *envoy)
{
    g_autofree char *path = api_path("/jobs/%" PRId64, envoy->job);
    g_autoptr(json_t) job = call("GET", path, NULL, NULL);
    return g_strdup(json_get_text(job, "cause"));
}

static void begin_to_end(Envoy *envoy)
{
    LOCK(&envoy->lock);
    envoy->ending = true;
    g_cond_signal(&envoy->changed);
}

void envoy_free(Envoy *envoy)
{
    begin_to_end(envoy);
    g_thread_join(envoy->thread);
    g_queue_clear_full(&envoy->reports, (GDestroyNotify)json_decref);
    g_mutex_clear(&envoy->lock);
    g_cond_clear(&envoy->changed);
    g_free(envoy);
}
