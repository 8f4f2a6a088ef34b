#include "server/services/controller.h"

#include "base/clock.h"
#include "base/error.h"
#include "server/apps/probe.h"
#include "server/services/replica.h"
#include "server/services/rights.h"
#include "server/services/services.h"
#include "server/services/steps.h"
#include "server/services/traffic.h"

enum {
    PROBE_THREADS = 32,
    REST_MS = 1000,
    REST_WHILE_AWAITED_MS = 50,
    REST_WITH_NONE_MS = 3600 * 1000,
};

struct Controller {
    Server *server;
    Bell *bell;
    GThread *thread;
    GThreadPool *probes;
    int64_t period; /* Of traffic, in which the last round was. */
};

typedef struct {
    Outlet *outlet;
    Loan loan;
} Checkup;

static void check_up(void *task, void *data)
{
    g_autofree Checkup *checkup = task;
    g_autoptr(Outlet) outlet = checkup->outlet;
    const Controller *controller = data;
    Loan *loan = &checkup->loan;
    const HttpProbe probe = {loan->job, 0, loan->port, loan->ready_path,
                             .remedy = "if the server uses another, give that with --port"};
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) body G_GNUC_UNUSED =
        bell_is_stopped(controller->bell) ? NULL : http_probe(controller->server, &probe, &failure);
    outlet_note_probe(outlet, loan, failure);
}

static void send_probes(const Controller *controller, Outlet *outlet)
{
    for (Checkup checkup; outlet_lend_for_probe(outlet, &checkup.loan);) {
        checkup.outlet = outlet_ref(outlet);
        g_thread_pool_push(controller->probes, g_memdup2(&checkup, sizeof checkup), NULL);
    }
}

static Situation situation_of(const Server *server, const Glimpse *glimpse)
{
    const Service *service = glimpse->service;
    return (Situation){
        .stopped = service->stop_reason,
        .wanted = service->wanted,
        .revision = service->revision->number,
        .settled = service->settled,
        .proven = service->revision->proven,
        .exclusive = replicas_would_share_port(server, service->revision),
        .backs_off = clock_now_ms() < service->failed_ms + plan_backoff_ms(service->failures) &&
                     plan_backoff_ms(service->failures),
        .has_demand = glimpse->waiting > 0,
        .replicas = (const ReplicaFacts *)glimpse->facts->data,
        .count = glimpse->facts->len,
    };
}

static bool awaits_answer(const Glimpse *glimpse)
{
    bool any = false;
    for (guint i = 0; i < glimpse->facts->len; i++) {
        const Job *job = glimpse->jobs->pdata[i];
        const ReplicaFacts *facts = &g_array_index(glimpse->facts, ReplicaFacts, i);
        any |= job->state == JOB_RUNNING && facts->phase != REPLICA_READY && !facts->retired;
    }
    return any;
}

/* One step at most. Its commit rings the bell, so the next follows once each service has had its
 * turn. */
static bool steer(Server *server, const Glimpse *glimpse, int wanted, GError **error)
{
    const Service *service = glimpse->service;
    if (service_stops_ms(service) && service_stops_ms(service) <= clock_now_ms()) {
        return step_halt(server, service, "stopped at the end of its run time", error);
    }
    if (!service->stop_reason && wanted != service->wanted) {
        return step_scale(server, service, wanted, error);
    }
    const Situation situation = situation_of(server, glimpse);
    Step step = plan_next(&situation);
    return step.kind == STEP_NONE || step_take(server, glimpse, step, error);
}

/* Returns whether a replica should be probed again soon. */
static bool look_after(const Controller *controller, Outlet *outlet)
{
    g_autoptr(Service) gauged = outlet_service(outlet);
    int wanted = outlet_gauge(outlet);
    g_auto(Glimpse) glimpse = outlet_glimpse(outlet);
    g_autoptr(GError) error = NULL;
    if (glimpse.service == gauged && !steer(controller->server, &glimpse, wanted, &error)) {
        g_message("cannot look after the service %s: %s", gauged->name, error->message);
    }
    send_probes(controller, outlet);
    return awaits_answer(&glimpse);
}

static void halt_those_of_disabled(Server *server)
{
    g_autoptr(Rows) rows =
        db_pool_query(server->readers,
                      "SELECT s.id FROM services s JOIN users u ON u.id ="
                      " s.user_id WHERE u.disabled = 1 AND s.stop_reason IS NULL",
                      NULL, NULL);
    while (rows && rows_next(rows)) {
        g_autoptr(Outlet) outlet = services_find(server->services, rows_integer(rows, "id"));
        g_autoptr(Service) service = outlet ? outlet_service(outlet) : NULL;
        if (service) {
            step_halt(server, service, "stopped, since its owner is disabled", NULL);
        }
    }
}

/* Returns how long to rest. */
static int64_t make_round(Controller *controller)
{
    Server *server = controller->server;
    g_autoptr(GPtrArray) outlets = services_list(server->services);
    if (outlets->len == 0) {
        return REST_WITH_NONE_MS;
    }
    int64_t period = clock_now_ms() / TRAFFIC_PERIOD_MS;
    if (period != controller->period) {
        controller->period = period;
        traffic_store(server, outlets);
        halt_those_of_disabled(server);
        g_autoptr(GError) error = NULL;
        if (!services_review_rights(server, &error)) {
            g_message("cannot review the rights to services: %s", error->message);
        }
    }
    bool hurries = false;
    for (guint i = 0; i < outlets->len; i++) {
        hurries |= look_after(controller, outlets->pdata[i]);
    }
    /* On the second, so that periods of traffic are of one length. */
    return hurries ? REST_WHILE_AWAITED_MS : REST_MS - clock_now_ms() % REST_MS;
}

static void *work(void *data)
{
    Controller *controller = data;
    while (bell_wait(controller->bell, make_round(controller))) {
    }
    g_autoptr(GPtrArray) outlets = services_list(controller->server->services);
    traffic_store(controller->server, outlets);
    return NULL;
}

Controller *controller_start(Server *server, Bell *bell)
{
    Controller *controller = g_new(Controller, 1);
    *controller = (Controller){server, bell};
    controller->probes = g_thread_pool_new(check_up, controller, PROBE_THREADS, false, NULL);
    controller->thread = g_thread_new("services", work, controller);
    return controller;
}

void controller_stop(Controller *controller)
{
    bell_stop(controller->bell);
    g_thread_join(controller->thread);
    g_thread_pool_free(controller->probes, false, true);
    g_free(controller);
}
