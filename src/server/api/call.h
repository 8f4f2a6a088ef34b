/* One API request, as a handler sees it. By then the caller is known and allowed, the query has no
 * unknown parameter, and the body is in. A handler unpacks, validates, acts and replies. */
#pragma once

#include "base/csv.h"
#include "base/error.h"
#include "base/fields.h"
#include "http/server/server.h"
#include "server/accounts/actor.h"
#include "server/api/crowd.h"
#include "server/server.h"

typedef struct {
    Server *server;
    HttpRequest *http;
    const struct Route *route;
    Actor actor;
    CrowdPlace place;
    char *agent_node;  /* That an agent's token proves, if it proves one. */
    int64_t id;        /* The path's {id}. */
    int64_t made_id;   /* Of what it has made, for the audit log. Optional. */
    char *name;        /* Its other placeholder, decoded. */
    GHashTable *query; /* Decoded. */
    Document *body;    /* For a route that takes a document; empty if none was sent. */
    struct Upload *upload;
    struct Subscription *subscription; /* See gate_keep_watch(). */

    /* While the body arrives. */
    GByteArray *received;
    int64_t received_bytes;
    GError *refusal;
} Call;

/* Replies and returns true, or returns false and leaves the error to be sent. */
typedef bool Handler(Call *call, GError **error);

/* NULL if absent. */
const char *call_query(const Call *call, const char *name);

/* These leave *value alone if the parameter is absent. */
bool call_query_integer(const Call *call, const char *name, int64_t min, int64_t max,
                        int64_t *value, GError **error);
bool call_query_bool(const Call *call, const char *name, bool *value, GError **error);
/* A time, or an age. */
bool call_query_past(const Call *call, const char *name, int64_t *time_ms, GError **error);

/* The monotonic time until which the caller's `wait` lets us hold the answer. */
bool call_deadline(const Call *call, int64_t *deadline_ms, GError **error);

/* Takes over `body`. A NULL one means that making it failed: nothing is sent, and this is false. */
bool call_reply(Call *call, int status, json_t *body);

/* For JSON that is text already. Always true. */
bool call_reply_encoded(Call *call, int status, GBytes *plain);

/* The same, but never compressed, since the size would then tell something of the secret. */
bool call_reply_secret(Call *call, int status, json_t *body);

/* A table of the objects in `items`, which a browser saves as NAME.csv. Always true. */
bool call_reply_csv(Call *call, const CsvField *fields, const json_t *items, const char *name);

/* 204. Always true. */
bool call_reply_done(Call *call);

void call_reply_error(Call *call, const GError *error);
