/* Holds a worker back until its saved layer has been put in, and holds an environment's stop back
 * until its layer has been saved. The work is done on other threads; these are for the main loop.
 */
#pragma once

#include "server/runner/member.h"

/* Each sets its work going if need be, and is true once the worker may go on. */
bool keeper_lets_start(Member *member);
bool keeper_lets_stop(Member *member);

/* That work has ended. A layer that could not be saved is no failure of the worker's. */
void keeper_done(Member *member, const char *failure);

/* What the runner's thread is to do for a member. */
typedef struct {
    Job *job;
    int rank;
    bool saves;
    char *kept_folder;
} Chore;

bool chore_do(Server *server, const Chore *chore, GError **error);
void chore_free(Chore *chore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chore, chore_free)
