/* The revisions of a service, each with all that its replicas are made from. */
#pragma once

#include "base/json.h"
#include "db/writer.h"

typedef struct {
    int number;
    json_t *settings; /* See settings.h. They never change. */
    char *image, *image_digest;
    int64_t model_version_id; /* Of its model, once it is stored; or 0. */
    bool proven;              /* One of its replicas has been ready. */
} Revision;

Revision *revision_load(Db *db, int64_t service_id, int64_t number, GError **error);

/* Gives it the next number. */
bool revision_insert(Txn *txn, int64_t service_id, Revision *revision, const char *author,
                     const char *note, GError **error);

/* Also pins a registry's image, if it was not, to the digest that the ready replica has. */
bool revision_mark_proven(Txn *txn, int64_t service_id, int number, const char *image_digest,
                          GError **error);
bool revision_mark_settled(Txn *txn, int64_t service_id, int number, GError **error);
bool revision_mark_failed(Txn *txn, int64_t service_id, int number, const char *why,
                          GError **error);

/* The number of the last that was rolled out before that one. */
bool revision_find_earlier(Db *db, int64_t service_id, int number, int64_t *earlier,
                           GError **error);

/* Fails if the model that it served has been removed, even if another has its name now. */
bool revision_check_model(Db *db, const Revision *revision, GError **error);

/* The `name`, as USER/NAME, of each service that a plain roll-back would take to that version. */
Rows *revision_find_fallbacks_on(Db *db, int64_t model_version_id, GError **error);

void revision_free(Revision *revision);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Revision, revision_free)
