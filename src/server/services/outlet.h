/* A service as its requests meet it, all in memory: its tokens, its replicas and their load. It is
 * told of each commit before that is acknowledged, so a request never needs the database. Reference
 * counted, and safe from any thread. */
#pragma once

#include "base/bell.h"
#include "server/services/backend.h"
#include "server/services/tally.h"

typedef struct Outlet Outlet;

/* `bell` is rung whenever the controller has something to do. With none it can only be looked at.
 */
Outlet *outlet_new(Service *service, Bell *bell);
Outlet *outlet_ref(Outlet *outlet);
void outlet_unref(Outlet *outlet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlet, outlet_unref)

void outlet_update(Outlet *outlet, Service *service);
void outlet_note_job(Outlet *outlet, Job *job);

/* A reference to the service, as it was last told. */
Service *outlet_service(Outlet *outlet);

/* A request is load from the first of these to the second. A status of 0 is not tallied. */
void outlet_arrive(Outlet *outlet);
void outlet_depart(Outlet *outlet, int status, int64_t latency_us);

/* One replica's share of a request, or of a probe. Starts zeroed. */
typedef struct {
    Backend *backend;
    Job *job;
    int port;
    int spare;        /* For a request: a tunnel that the holder takes over, or -1. */
    char *ready_path; /* For a probe. */
} Loan;

/* Lends the ready replica that has the fewest requests. It waits for a moment, and leaves the loan
 * empty if that brings none. Fails if there is no point in waiting, or if too many wait and
 * this request is not among them yet. */
bool outlet_lend(Outlet *outlet, bool has_waited, Loan *loan, GError **error);

typedef enum {
    LOAN_INCONCLUSIVE,
    LOAN_ANSWERED,
    LOAN_REFUSED,
} LoanOutcome;

/* Takes over `spare`, a tunnel that can take another request; or -1. */
void outlet_take_back(Outlet *outlet, Loan *loan, LoanOutcome outcome, int spare);

/* False if no replica is due for one. */
bool outlet_lend_for_probe(Outlet *outlet, Loan *loan);
void outlet_note_probe(Outlet *outlet, Loan *loan, const GError *failure);

/* One moment of it. The arrays are in the order of the service's replicas. */
typedef struct {
    Service *service;
    GArray *facts;       /* Of ReplicaFacts. */
    GPtrArray *jobs;     /* As they now are. */
    GPtrArray *symptoms; /* Texts, or NULL. */
    int requests;        /* Being served, or waiting. */
    int waiting;
} Glimpse;

Glimpse outlet_glimpse(Outlet *outlet);
void glimpse_clear(Glimpse *glimpse);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Glimpse, glimpse_clear)

/* The replicas that the load since the last call asks for. Also closes tunnels that are unused. */
int outlet_gauge(Outlet *outlet);

/* The requests that have not been stored yet, and when the first ended; or 0. */
int64_t outlet_read_tally(Outlet *outlet, RequestTally *tally, bool resets);
