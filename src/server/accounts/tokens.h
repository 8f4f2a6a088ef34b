/* Bearer tokens. Only their hashes are stored, so one is shown once, when it is made. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

/* 256 random bits behind a prefix that secret scanners can look for. */
char *token_generate(void);
char *token_hash(const char *token);

/* Fails for a disabled user. The row has "token_id", "token_expires_ms" and these of the user `u`.
 */
#define ACTOR_COLUMNS "u.id AS user_id, u.name, u.role, u.uid, u.gid, u.disabled"
bool actor_from_row(Rows *row, Actor *actor, GError **error);

/* For what the server does on behalf of the owner of something. */
bool actor_for_owner(Db *db, int64_t user_id, Actor *owner, GError **error);

bool token_authenticate(Db *db, const char *token, Actor *actor, GError **error);

/* Brings an actor up to date, or fails as authenticating it now would. */
bool token_reauthenticate(Db *db, Actor *actor, GError **error);

/* Makes a token that lasts `lifetime_s`, or for ever if that is 0, and returns the API's object for
 * it, which includes the token itself. */
json_t *token_issue(Server *server, const char *user, const char *name, int64_t lifetime_s,
                    GError **error);

/* The API's object for a row of the tokens table that also has "user_name". */
json_t *token_to_json(Rows *token);

/* The token for admin.env: the same one as before, unless it has been revoked. */
char *token_for_first_administrator(Server *server, GError **error);
