/* The browser origin of one app of one environment or job, or of a service: a subdomain, or else a
 * port that is lent to it. An environment's outlasts its jobs, and no subdomain is ever given
 * twice. */
#pragma once

#include "base/fields.h"
#include "http/server/server.h"
#include "server/apps/ports.h"
#include "server/jobs/job.h"
#include "server/server.h"

typedef struct {
    int64_t id;
    int64_t user_id;    /* The job's owner. */
    int64_t job_id;     /* Of an environment, its latest. */
    int64_t service_id; /* In place of a job. */
    int rank;
    char *app;      /* A name, or a port's number. */
    char *console;  /* The console's origin, as whoever last opened the app saw it. */
    int port;       /* 0 if it has none. */
    bool inherited; /* Its port has been another's. */
} AppOrigin;

/* Reads a domain, with or without "*." before it, into a char *. */
FieldReader field_app_domain;

/* Finds or makes it, for a request to the API. `app` has been checked. */
AppOrigin *app_origin_establish(Server *server, const HttpRequest *request, const Job *job,
                                int rank, const char *app, GError **error);

/* Makes the one of a new service. `offer` is NULL on a site that has a domain for apps. */
bool app_origin_add_for_service(Txn *txn, const HttpRequest *request, int64_t service_id,
                                int64_t user_id, const char *name, PortOffer *offer,
                                GError **error);
AppOrigin *app_origin_of_service(Db *db, int64_t service_id, GError **error);

/* Such as "https://host:7503", for the browser that has just established it. */
char *app_origin_url(const Server *server, const AppOrigin *origin);

/* The same for whoever makes this request to the API; NULL if it has no port, and needs one. */
char *app_origin_url_for(const Server *server, const AppOrigin *origin, const HttpRequest *request);

/* The id in a Host header that has the form of an app's subdomain; else 0. It may be NULL. */
int64_t app_origin_named_by(const Config *config, const char *host);

/* The one that a request to the proxy is for, by `port` or, if that is 0, by its Host. */
AppOrigin *app_origin_of_request(Server *server, const HttpRequest *request, int port,
                                 GError **error);

void app_origin_free(AppOrigin *origin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AppOrigin, app_origin_free)
