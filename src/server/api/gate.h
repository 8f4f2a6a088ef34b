/* Decides whether a call may go on, before its body is read. */
#pragma once

#include "server/api/call.h"
#include "server/live/live.h"

/* Finds out who calls, by a token or a session's cookie, and fills in the call's actor. */
bool gate_identify(Call *call, GError **error);

/* Does that where the route needs it, and applies the route's permission. */
bool gate_admit(Call *call, GError **error);

/* For a call that stays open. Gives it a subscription to `topics`, and to those after which its
 * caller may have to go. Whatever is taken from that must be passed to gate_review(). */
bool gate_keep_watch(Call *call, Topics topics, GError **error);

/* Fails if the caller would no longer be admitted. */
bool gate_review(Call *call, Topics news, GError **error);
