/* Browsers' sessions, and the one-time codes that begin them. Only hashes are stored.
 *
 * A session ends after 14 days without use, after 30 in any case, and with the token that it came
 * from, even by way of a code or another session. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* The grounds on which one is made. They are checked again as it is stored. */
typedef struct {
    int64_t user_id;
    int64_t token_id;          /* Or 0. */
    const char *password_hash; /* That a password has matched, or NULL. */
    const char *code;          /* In place of the above. It is used up. */
    const char *replaces;      /* The secret of a session that is to end, or NULL. */
} Grounds;

/* Both return the new secret, and set the time past which it cannot last. */
char *session_begin(Server *server, const Grounds *grounds, int64_t *ends_ms, GError **error);
char *session_make_code(Server *server, const Grounds *grounds, int64_t *ends_ms, GError **error);

/* This counts as use, and may wait for the writer. */
bool session_authenticate(Server *server, const char *secret, Actor *actor, GError **error);

/* As token_reauthenticate(). */
bool session_reauthenticate(Db *db, Actor *actor, GError **error);

bool session_end(Server *server, int64_t id, GError **error);

/* Ends a user's codes, and all their sessions but the one with the id `kept`. */
bool sessions_end_others(Txn *txn, int64_t user_id, int64_t kept, GError **error);

/* A Change that deletes those that have expired. */
Change sessions_expire;
