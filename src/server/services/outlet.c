#include "server/services/outlet.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"

enum {
    WAITING_MAX = 512,
    WAIT_US = 200000,
};

struct Outlet {
    Bell *bell;
    GMutex lock; /* Guards the rest, and the backends. */
    GCond changed;
    Service *service;
    GPtrArray *backends; /* In the order of the service's replicas. */
    uint64_t turns;
    int requests, waiting;

    /* Since the load was last gauged. */
    int64_t gauged_us, counted_us, request_us;
    bool had_arrival;
    Scaler scaler;

    RequestTally tally;
    int64_t tally_ms;
};

static const Replica *replica_at(const Outlet *outlet, guint index)
{
    return &g_array_index(outlet->service->replicas, Replica, index);
}

static Backend *find_backend(const Outlet *outlet, int64_t job)
{
    for (guint i = 0; outlet->backends && i < outlet->backends->len; i++) {
        Backend *backend = outlet->backends->pdata[i];
        if (backend->job->id == job) {
            return backend;
        }
    }
    return NULL;
}

static void spread_news(Outlet *outlet)
{
    g_cond_broadcast(&outlet->changed);
    if (outlet->bell) {
        bell_ring(outlet->bell);
    }
}

void outlet_update(Outlet *outlet, Service *service)
{
    int64_t now_ms = clock_monotonic_ms();
    GPtrArray *backends = g_ptr_array_new_with_free_func((GDestroyNotify)backend_unref);
    LOCK(&outlet->lock);
    for (guint i = 0; i < service->replicas->len; i++) {
        const Replica *replica = &g_array_index(service->replicas, Replica, i);
        Backend *known = find_backend(outlet, replica->job->id);
        Backend *backend = known ? backend_ref(known) : backend_new(replica, now_ms);
        backend->retired_since_ms = replica->retired_ms ? backend->retired_since_ms ?: now_ms : 0;
        g_ptr_array_add(backends, backend);
    }
    /* What went before must not undo a start, or a change by hand, at once. */
    const Service *before = outlet->service;
    if (before && (before->stop_reason || before->wanted != service->wanted)) {
        outlet->scaler.idle_ms = 0;
        outlet->had_arrival = false;
    }
    g_clear_pointer(&outlet->backends, g_ptr_array_unref);
    g_clear_pointer(&outlet->service, service_unref);
    outlet->backends = backends;
    outlet->service = service_ref(service);
    spread_news(outlet);
}

void outlet_note_job(Outlet *outlet, Job *job)
{
    LOCK(&outlet->lock);
    Backend *backend = find_backend(outlet, job->id);
    if (backend) {
        backend_set_job(backend, job, clock_monotonic_ms());
        spread_news(outlet);
    }
}

Outlet *outlet_new(Service *service, Bell *bell)
{
    Outlet *outlet = g_atomic_rc_box_new0(Outlet);
    outlet->bell = bell;
    outlet->gauged_us = outlet->counted_us = g_get_monotonic_time();
    g_mutex_init(&outlet->lock);
    g_cond_init(&outlet->changed);
    outlet_update(outlet, service);
    return outlet;
}

Outlet *outlet_ref(Outlet *outlet)
{
    return g_atomic_rc_box_acquire(outlet);
}

static void outlet_clear(void *data)
{
    Outlet *outlet = data;
    g_ptr_array_unref(outlet->backends);
    service_unref(outlet->service);
    g_cond_clear(&outlet->changed);
    g_mutex_clear(&outlet->lock);
}

void outlet_unref(Outlet *outlet)
{
    g_atomic_rc_box_release_full(outlet, outlet_clear);
}

Service *outlet_service(Outlet *outlet)
{
    LOCK(&outlet->lock);
    return service_ref(outlet->service);
}

static void count_requests(Outlet *outlet, int more)
{
    int64_t now_us = g_get_monotonic_time();
    outlet->request_us += outlet->requests * (now_us - outlet->counted_us);
    outlet->counted_us = now_us;
    outlet->requests += more;
}

void outlet_arrive(Outlet *outlet)
{
    LOCK(&outlet->lock);
    count_requests(outlet, 1);
    outlet->had_arrival = true;
    if (outlet->service->wanted == 0) {
        bell_ring(outlet->bell);
    }
}

void outlet_depart(Outlet *outlet, int status, int64_t latency_us)
{
    LOCK(&outlet->lock);
    count_requests(outlet, -1);
    if (status) {
        outlet->tally_ms = outlet->tally_ms ?: clock_now_ms();
        request_tally_note(&outlet->tally, status, latency_us);
    }
}

int outlet_gauge(Outlet *outlet)
{
    LOCK(&outlet->lock);
    count_requests(outlet, 0);
    /* Requests that a retired replica is finishing must not wake it. */
    bool is_in_use = outlet->service->wanted > 0 ? outlet->request_us > 0 : outlet->waiting > 0;
    int64_t span_us = MAX(outlet->counted_us - outlet->gauged_us, 1);
    const Load load = {outlet->counted_us / 1000 - outlet->gauged_us / 1000,
                       (double)outlet->request_us / (double)span_us,
                       outlet->had_arrival || is_in_use};
    outlet->gauged_us = outlet->counted_us;
    outlet->request_us = 0;
    outlet->had_arrival = false;
    for (guint i = 0; i < outlet->backends->len; i++) {
        backend_close_old_spares(outlet->backends->pdata[i], clock_monotonic_ms());
    }
    const Service *service = outlet->service;
    return scaler_decide(&outlet->scaler, &service->scaling, service->wanted, load);
}

int64_t outlet_read_tally(Outlet *outlet, RequestTally *tally, bool resets)
{
    LOCK(&outlet->lock);
    int64_t first_ms = outlet->tally_ms;
    *tally = outlet->tally;
    if (resets) {
        outlet->tally = (RequestTally){0};
        outlet->tally_ms = 0;
    }
    return first_ms;
}

static void fill_loan(const Outlet *outlet, guint index, Loan *loan)
{
    Backend *backend = outlet->backends->pdata[index];
    *loan =
        (Loan){backend_ref(backend), job_ref(backend->job), replica_at(outlet, index)->port, -1};
}

static void loan_clear(Loan *loan)
{
    backend_unref(loan->backend);
    job_unref(loan->job);
    g_free(loan->ready_path);
    *loan = (Loan){0};
}

/* Among equals they take turns. */
static bool lend_least_busy(Outlet *outlet, Loan *loan)
{
    Backend *best = NULL;
    guint index = 0;
    for (guint i = 0; i < outlet->backends->len; i++) {
        Backend *backend = outlet->backends->pdata[i];
        if (backend_takes_requests(backend) &&
            (!best || backend->requests < best->requests ||
             (backend->requests == best->requests && backend->turn < best->turn))) {
            best = backend;
            index = i;
        }
    }
    if (best) {
        best->requests++;
        best->turn = ++outlet->turns;
        fill_loan(outlet, index, loan);
        loan->spare = backend_take_spare(best, clock_monotonic_ms());
    }
    return best;
}

static bool check_may_wait(const Outlet *outlet, bool has_waited, GError **error)
{
    const Service *service = outlet->service;
    bool has_ready = false;
    for (guint i = 0; i < outlet->backends->len; i++) {
        has_ready |= ((const Backend *)outlet->backends->pdata[i])->has_answered;
    }
    if (service->problem && !has_ready) {
        return fail(error, ERROR_UNAVAILABLE, "the service %s has no replica that is ready",
                    service->name);
    }
    return has_waited || outlet->waiting < WAITING_MAX ||
           fail(error, ERROR_THROTTLED, "too many requests are waiting for the service %s",
                service->name);
}

bool outlet_lend(Outlet *outlet, bool has_waited, Loan *loan, GError **error)
{
    LOCK(&outlet->lock);
    if (outlet->service->stop_reason) {
        return fail(error, ERROR_UNAVAILABLE, "the service %s is stopped", outlet->service->name);
    }
    if (lend_least_busy(outlet, loan)) {
        return true;
    }
    if (!check_may_wait(outlet, has_waited, error)) {
        return false;
    }
    outlet->waiting++;
    g_cond_wait_until(&outlet->changed, &outlet->lock, g_get_monotonic_time() + WAIT_US);
    outlet->waiting--;
    lend_least_busy(outlet, loan);
    return true;
}

void outlet_take_back(Outlet *outlet, Loan *loan, LoanOutcome outcome, int spare)
{
    int64_t now_ms = clock_monotonic_ms();
    LOCK(&outlet->lock);
    Backend *backend = loan->backend;
    backend->requests--;
    if (outcome == LOAN_ANSWERED) {
        backend_note_answer(backend, now_ms);
    } else if (outcome == LOAN_REFUSED) {
        backend_note_refusal(backend, now_ms);
    }
    if (spare >= 0) {
        backend_keep_spare(backend, spare, now_ms);
    }
    if (outcome == LOAN_REFUSED || (backend->retired_since_ms && backend->requests == 0)) {
        bell_ring(outlet->bell);
    }
    g_cond_signal(&outlet->changed);
    loan_clear(loan);
}

bool outlet_lend_for_probe(Outlet *outlet, Loan *loan)
{
    LOCK(&outlet->lock);
    for (guint i = 0; i < outlet->backends->len; i++) {
        Backend *backend = outlet->backends->pdata[i];
        if (backend->job->state == JOB_RUNNING && !backend->retired_since_ms &&
            !backend->is_probed && backend->probe_at_ms <= clock_monotonic_ms()) {
            backend->is_probed = true;
            fill_loan(outlet, i, loan);
            loan->ready_path = g_strdup(replica_at(outlet, i)->ready_path);
            return true;
        }
    }
    return false;
}

void outlet_note_probe(Outlet *outlet, Loan *loan, const GError *failure)
{
    LOCK(&outlet->lock);
    Backend *backend = loan->backend;
    ReplicaPhase before = backend->phase;
    backend->is_probed = false;
    if (backend->job->attempt == loan->job->attempt) {
        backend_note_probe(backend, failure, clock_monotonic_ms());
    }
    if (backend->phase != before) {
        spread_news(outlet);
    }
    loan_clear(loan);
}

Glimpse outlet_glimpse(Outlet *outlet)
{
    LOCK(&outlet->lock);
    const Glimpse glimpse = {
        .service = service_ref(outlet->service),
        .facts = g_array_new(false, false, sizeof(ReplicaFacts)),
        .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref),
        .symptoms = g_ptr_array_new_with_free_func(g_free),
        .requests = outlet->requests,
        .waiting = outlet->waiting,
    };
    for (guint i = 0; i < outlet->backends->len; i++) {
        const Backend *backend = outlet->backends->pdata[i];
        ReplicaFacts facts = backend_facts(backend, replica_at(outlet, i), clock_monotonic_ms());
        g_array_append_val(glimpse.facts, facts);
        g_ptr_array_add(glimpse.jobs, job_ref(backend->job));
        g_ptr_array_add(glimpse.symptoms, g_strdup(backend->symptom));
    }
    return glimpse;
}

void glimpse_clear(Glimpse *glimpse)
{
    service_unref(glimpse->service);
    g_array_unref(glimpse->facts);
    g_ptr_array_unref(glimpse->jobs);
    g_ptr_array_unref(glimpse->symptoms);
}
