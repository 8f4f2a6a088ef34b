#include "server/runner/keeper.h"

#include "base/clock.h"
#include "server/environments/keeping.h"
#include "server/runner/run.h"
#include "server/runner/runner.h"

static void set_going(Member *member, Keeping step)
{
    const Run *run = member->run;
    Chore *chore = g_new(Chore, 1);
    *chore = (Chore){job_ref(run->job), member->id.rank, step == KEEPING_SAVES,
                     g_strdup(run->kept_folder)};
    member->keeping = step;
    member->keeping_since_ms = clock_monotonic_ms();
    runner_add_chore(run->server->runner, chore);
}

bool keeper_lets_start(Member *member)
{
    if (member->keeping == KEEPING_NOT_BEGUN && member->run->job->layer_id) {
        set_going(member, KEEPING_RESTORES);
    }
    return member->keeping != KEEPING_RESTORES;
}

/* One that never started has nothing new, and may have only a part of what it was to be given. */
bool keeper_lets_stop(Member *member)
{
    const Job *job = member->run->job;
    if (job->environment_id && job->started_ms && member->keeping != KEEPING_RESTORES &&
        member->keeping < KEEPING_SAVES) {
        set_going(member, KEEPING_SAVES);
    }
    return member->keeping != KEEPING_SAVES &&
           !(job->started_ms && member->keeping == KEEPING_RESTORES);
}

void keeper_done(Member *member, const char *failure)
{
    if (member->keeping == KEEPING_SAVES) {
        member->keeping = KEEPING_SAVED;
        member->saving_ms = clock_monotonic_ms() - member->keeping_since_ms;
        return;
    }
    member->keeping = KEEPING_RESTORED;
    if (!member->ending.failure) {
        member->ending.failure = g_strdup(failure);
    }
}

bool chore_do(Server *server, const Chore *chore, GError **error)
{
    return chore->saves
               ? keeping_save(server, chore->job, error)
               : keeping_restore(server, chore->job, chore->rank, chore->kept_folder, error);
}

void chore_free(Chore *chore)
{
    job_unref(chore->job);
    g_free(chore->kept_folder);
    g_free(chore);
}
