/* A service's record.
 *
 * As with a Job, one is changed only inside the Change that loaded it. Each such change ends with
 * service_record(), which hands the service, as it then is, to its outlet. */
#pragma once

#include "server/accounts/actor.h"
#include "server/apps/origins.h"
#include "server/services/revision.h"
#include "server/services/scaling.h"

typedef struct {
    Job *job;
    int revision, port;
    int ready_attempt; /* The last that has been ready, or 0. */
    bool given_room;
    int64_t retired_ms;

    /* From its revision. */
    char *ready_path;
    int64_t ready_timeout_s;
} Replica;

typedef enum {
    SERVICE_USE, /* A guest's: to see how it is, to try it, and to have tokens. */
    SERVICE_OWN,
} ServiceAccess;

typedef struct {
    int64_t id, user_id, version, created_ms;
    char *user, *name;

    Revision *revision; /* That it is to run. */
    int settled;        /* The number of the last that was rolled out, or 0. */

    Scaling scaling;
    int wanted;

    int64_t time_limit_s, started_ms;
    char *stop_reason; /* NULL unless it is stopped. */

    int failures; /* In a row. */
    int64_t failed_ms;
    char *problem; /* Why its last replica did not get ready, or NULL. */

    /* service_record() stores none of these. */
    GArray *replicas;   /* Of Replica: those whose end has not been dealt with, oldest first. */
    GHashTable *tokens; /* When each expires (an int64_t, 0 for never), by its hash. */
    AppOrigin *origin;
    bool is_public;
} Service;

Service *service_new(void);
Service *service_load(Db *db, int64_t id, GError **error);

/* The actor's own by "NAME", and anybody's by "USER/NAME". One that the actor may not see is
 * ERROR_NOT_FOUND, like one that does not exist. */
Service *service_find(Db *db, const Actor *actor, const char *name, ServiceAccess needed,
                      GError **error);

/* An administrator owns them all. */
bool service_is_owned_by(const Service *service, const Actor *actor);

/* A condition that the service `s` is that of the user with this id (a placeholder), or is shared
 * with them. */
#define SERVICE_IS_OPEN_TO(user_id)                                                                \
    "(s.user_id = " user_id " OR EXISTS (SELECT 1 FROM service_guests g"                           \
    " WHERE g.service_id = s.id AND g.user_id = " user_id "))"

/* Only its row, so that those of a new one's parts can refer to it. */
bool service_store(Txn *txn, const Service *service, GError **error);

/* Only hands it over. */
bool service_announce(Txn *txn, int64_t id, GError **error);

/* Both, with a line for its history unless `format` is NULL. */
bool service_record(Txn *txn, Service *service, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* When its run time is over, or 0. */
int64_t service_stops_ms(const Service *service);

bool service_stop(Txn *txn, Service *service, const char *reason, GError **error);

/* `news` follows its name, as in "keeps failing". */
bool service_tell_owner(Txn *txn, const Service *service, const char *news, const char *detail,
                        GError **error);

/* Forgets its failures, so that the next replica starts at once. */
void service_forgive(Service *service);

Service *service_ref(Service *service);
void service_unref(Service *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_unref)

/* For the removal of a user. */
bool services_check_none(Db *db, int64_t user_id, GError **error);
