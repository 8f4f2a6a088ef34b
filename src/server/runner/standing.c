#include "server/runner/standing.h"

#include "server/runner/report.h"
#include "server/runner/run.h"

void standing_locate(Member *member, const json_t *addresses)
{
    g_auto(GStrv) texts = json_to_strv(addresses);
    g_autoptr(json_t) list = json_from_strv(texts);
    if (*texts) {
        g_free(member->addresses);
        member->addresses = json_encode(list);
    }
}

void standing_start(Member *member, int64_t started_ms)
{
    const Run *run = member->run;
    g_autofree char *addresses = g_steal_pointer(&member->addresses);
    const WorkerNote note = {JOB_RUNNING, NO_EXIT_CODE, addresses};
    if (run->job->state == JOB_STARTING) {
        report_start(run->server, member->id, started_ms, &note);
    } else {
        report_worker(run->server, member->id, &note);
    }
}

/* How a worker exits once its job is stopping says little, unless its work was done by then. */
static JobState final_state(const Member *member)
{
    const Job *job = member->run->job;
    bool succeeded = ending_is_success(&member->ending);
    if (job->state != JOB_STOPPING || job->failed_rank == member->id.rank) {
        return succeeded ? JOB_SUCCEEDED : JOB_FAILED;
    }
    return succeeded && job->cause == CAUSE_NONE ? JOB_SUCCEEDED : JOB_STOPPED;
}

void standing_keep_up(Member *member)
{
    const Run *run = member->run;
    bool is_over = member->phase == PHASE_OVER;
    WorkerNote note = {JOB_RUNNING, NO_EXIT_CODE, member->addresses};
    /* A lone worker's end is its attempt's, which is about to be recorded anyway. */
    bool tells_end = is_over && run->member_count > 1 && !member->end_reported;
    if (tells_end) {
        member->end_reported = true;
        note.state = final_state(member);
        note.exit_code = member->ending.exit_code;
    }
    if (tells_end || (member->addresses && (member->started || is_over))) {
        report_worker(run->server, member->id, &note);
        g_clear_pointer(&member->addresses, g_free);
    }
}
