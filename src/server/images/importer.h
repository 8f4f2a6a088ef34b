/* Copies images from outside registries into Berth's, a few at a time. What it knows of an import,
 * and the password above all, is only in memory. Safe from any thread. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

typedef struct Importer Importer;

typedef struct {
    char *source, *name;
    char *username, *password; /* Optional. */
    bool preload;              /* Nodes are to fetch it afterwards. */
    bool is_here;              /* `name` has it already, so there is nothing to copy. */
} ImportOrder;

Importer *importer_new(Server *server);

/* Gives up what is under way. */
void importer_free(Importer *importer);

/* These return the API's objects. An administrator has everybody's. */
json_t *importer_begin(Importer *importer, const Actor *actor, const ImportOrder *order,
                       GError **error);
json_t *importer_find(Importer *importer, const Actor *actor, int64_t id, GError **error);
json_t *importer_list(Importer *importer, const Actor *actor);

/* Gives it up, unless it is being stored already, and forgets it. */
bool importer_cancel(Importer *importer, const Actor *actor, int64_t id, GError **error);
