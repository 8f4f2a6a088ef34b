#include "sim/timeline.h"

#include "base/order.h"
#include "sched/admit.h"

typedef struct {
    const Timeline *timeline;
    Scheduler *scheduler;
    SimJob *jobs;
    GTree *events; /* The SimJobs that are expected or running, by due_ms. */
    int64_t now_ms;
} Play;

static int by_due_time(const void *a, const void *b)
{
    const SimJob *first = a, *second = b;
    return compare_numbers(first->due_ms, second->due_ms)
               ?: compare_numbers(first->facts.id, second->facts.id);
}

static void expect(Play *play, SimJob *job, int64_t due_ms)
{
    g_tree_remove(play->events, job);
    job->due_ms = due_ms;
    g_tree_insert(play->events, job, NULL);
}

static SimJob *next_event(const Play *play)
{
    GTreeNode *node = g_tree_node_first(play->events);
    return node ? g_tree_node_key(node) : NULL;
}

static void arrive(Play *play, SimJob *job)
{
    Refusal refusal = {0};
    bool admitted = scheduler_admit(play->scheduler, &job->facts, false, NULL, &refusal, NULL);
    g_free(refusal.largest);
    job->state = admitted ? SIM_WAITING : SIM_REFUSED;
    if (admitted) {
        scheduler_set_job(play->scheduler, &job->facts, play->now_ms);
    }
}

static int64_t waited_ms(const Play *play, const SimJob *job)
{
    return MAX(play->now_ms - MAX(job->facts.queued_ms, job->facts.begin_ms), 0);
}

static void start(Play *play, SimJob *job)
{
    job->state = SIM_RUNNING;
    job->wait_ms = job->attempts++ == 0 ? waited_ms(play, job) : job->wait_ms;
    expect(play, job,
           job->closes_ms
               ? MAX(job->closes_ms, play->now_ms)
               : play->now_ms + play->timeline->startup_ms + job->work_ms - job->done_ms);
}

static int64_t worked_ms(const Play *play, const JobFacts *attempt)
{
    return MAX(play->now_ms - attempt->started_ms - play->timeline->startup_ms, 0);
}

static void preempt(Play *play, SimJob *job)
{
    const JobFacts *attempt = scheduler_job(play->scheduler, job->facts.id);
    int64_t every_ms = play->timeline->checkpoint_ms;
    job->done_ms += every_ms ? worked_ms(play, attempt) / every_ms * every_ms : 0;
    job->preemptions++;
    expect(play, job, attempt->leaving_by_ms);
}

/* Returns whether it was preempted, in which case its work has been counted already. */
static bool close_attempt(const Play *play, SimJob *job)
{
    const JobFacts *attempt = scheduler_job(play->scheduler, job->facts.id);
    if (play->timeline->watch) {
        play->timeline->watch(attempt, play->now_ms, play->timeline->data);
    }
    job->done_ms += attempt->leaving_by_ms ? 0 : worked_ms(play, attempt);
    return attempt->leaving_by_ms;
}

static void leave(Play *play, SimJob *job)
{
    if (close_attempt(play, job)) {
        job->state = SIM_WAITING;
        scheduler_set_job(play->scheduler, &job->facts, play->now_ms);
    } else {
        job->state = SIM_FINISHED;
        scheduler_forget_job(play->scheduler, job->facts.id, play->now_ms);
    }
}

static void carry_out(Play *play, const Decision *decision)
{
    scheduler_carry_out(play->scheduler, decision, play->now_ms);
    if (decision->kind == DECISION_START) {
        start(play, &play->jobs[decision->job - 1]);
    }
    for (guint i = 0; decision->victims && i < decision->victims->len; i++) {
        preempt(play, &play->jobs[g_array_index(decision->victims, int64_t, i) - 1]);
    }
}

/* Returns when the scheduler next wants to be asked. */
static int64_t decide(Play *play)
{
    for (;;) {
        int64_t wake_ms = UNLIMITED;
        g_autoptr(GPtrArray) decisions = scheduler_decide(play->scheduler, play->now_ms, &wake_ms);
        if (decisions->len == 0) {
            return wake_ms;
        }
        for (guint i = 0; i < decisions->len; i++) {
            carry_out(play, decisions->pdata[i]);
        }
    }
}

/* Moves on to the next moment at which anything happens. False at the end. */
static bool advance(Play *play, int64_t wake_ms)
{
    const SimJob *next = next_event(play);
    int64_t until_ms = play->timeline->until_ms;
    int64_t next_ms = MIN(next ? next->due_ms : UNLIMITED, wake_ms);
    if (next_ms >= until_ms) {
        play->now_ms = until_ms == UNLIMITED ? play->now_ms : until_ms;
        return false;
    }
    play->now_ms = next_ms;
    return true;
}

void timeline_play(const Timeline *timeline, Scheduler *scheduler, GArray *jobs)
{
    g_autoptr(GTree) events = g_tree_new(by_due_time);
    Play play = {timeline, scheduler, (SimJob *)jobs->data, events};
    for (guint i = 0; i < jobs->len; i++) {
        play.jobs[i].facts.id = i + 1;
        expect(&play, &play.jobs[i], play.jobs[i].facts.queued_ms);
    }
    for (int64_t wake_ms = UNLIMITED; advance(&play, wake_ms); wake_ms = decide(&play)) {
        for (SimJob *job; (job = next_event(&play)) && job->due_ms == play.now_ms;) {
            g_tree_remove(events, job);
            (job->state == SIM_EXPECTED ? arrive : leave)(&play, job);
        }
    }
    for (guint i = 0; i < jobs->len; i++) {
        SimJob *job = &play.jobs[i];
        if (job->state == SIM_RUNNING) {
            close_attempt(&play, job);
        } else if (job->state == SIM_WAITING && job->attempts == 0) {
            job->wait_ms = waited_ms(&play, job);
        }
    }
}
