#include "server/apps/viewers.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/units.h"
#include "server/accounts/tokens.h"
#include "server/jobs/submission.h"
#include "server/storage/workdir.h"

#include <inttypes.h>

#define LIFE_S 1800

enum {
    /* One that has failed stands this long, or a page that reloads would submit one after another.
     */
    FAILURE_STANDS_MS = 30000,
};

typedef struct {
    const Job *subject;
    int64_t id;
} Wish;

static bool find(Db *db, Wish *wish, GError **error)
{
    g_autoptr(Rows) row = db_query(
        db,
        "SELECT id FROM jobs WHERE viewed_job_id = $1 AND (state IN ('pending', 'starting',"
        " 'running') OR (state = 'failed' AND finished_ms > $2)) ORDER BY id DESC LIMIT 1",
        WITH(INT(wish->subject->id), INT(clock_now_ms() - FAILURE_STANDS_MS)), error);
    wish->id = row && rows_next(row) ? rows_integer(row, "id") : 0;
    return row;
}

static JobSpec *draft_spec(const Job *subject, GError **error)
{
    g_autoptr(JobSpec) model = job_spec(subject, error);
    if (!model) {
        return NULL;
    }
    JobSpec *spec = job_spec_new();
    spec->name = g_strdup_printf("view-%" PRId64, subject->id);
    spec->command = g_strdupv((char *[]){"sleep", G_STRINGIFY(LIFE_S), NULL});
    spec->time_limit_s = LIFE_S + 60;
    spec->cpu_milli = 500;
    spec->memory_bytes = GIB;
    spec->fit = true;
    spec->image = g_steal_pointer(&model->image);
    spec->workdir = g_steal_pointer(&model->workdir);
    spec->pool = g_steal_pointer(&model->pool);
    spec->group = g_steal_pointer(&model->group);
    json_object_update(spec->env, model->env);
    return spec;
}

static bool submit(Txn *txn, void *data, GError **error)
{
    Wish *wish = data;
    const Job *subject = wish->subject;
    Actor owner;
    if (!find(txn->db, wish, error) || wish->id) {
        return wish->id;
    }
    if (!actor_for_owner(txn->db, subject->user_id, &owner, error)) {
        return false;
    }
    g_auto(Submission) submission = {
        .server = txn->context,
        .owner = &owner,
        .spec = draft_spec(subject, error),
        .image_of = subject,
        .layer_id = subject->layer_id,
        .viewed_job_id = subject->id,
    };
    if (!submission.spec || !submission_store(txn, &submission, error)) {
        return fail_within(error, "cannot start a job to show its files: ");
    }
    wish->id = submission.job->id;
    return true;
}

static bool look_up(const Server *server, Wish *wish, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    return reader.db && find(reader.db, wish, error);
}

int64_t viewer_provide(Server *server, const Job *subject, GError **error)
{
    Wish wish = {subject};
    if (!look_up(server, &wish, error) || wish.id) {
        return wish.id;
    }
    g_autofree char *seen_as = NULL;
    auto_fd int files = workdir_open(server, subject, &seen_as, error);
    return files >= 0 && writer_run(server->writer, submit, &wish, error) ? wish.id : 0;
}
