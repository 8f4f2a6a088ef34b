/* How a browser proves at an app's origin who it is.
 *
 * The API gives a ticket, which works once and for five minutes. The origin exchanges it for a
 * pass, which stays in a cookie. A pass is not stored: it names the session or the token that the
 * ticket came from, under a MAC, so it is good for one origin and for as long as those last. */
#pragma once

#include "server/accounts/actor.h"
#include "server/server.h"

typedef struct Passes Passes;

Passes *passes_open(const Server *server, GError **error);
void passes_free(Passes *passes);

char *ticket_issue(Passes *passes, int64_t origin_id, const Actor *actor);

/* Returns a pass, or NULL if the ticket is wrong, used, too old or for another origin. */
char *ticket_redeem(Passes *passes, int64_t origin_id, const char *ticket);

typedef enum {
    PASS_FOREIGN, /* Or absent. */
    PASS_EXPIRED,
    PASS_GOOD,
} PassVerdict;

/* For a good one, sets the actor's session or token, which are yet to be looked up. */
PassVerdict pass_read(const Passes *passes, int64_t origin_id, const char *pass, Actor *actor);
