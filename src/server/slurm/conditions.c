#include "server/slurm/conditions.h"

#include "base/error.h"
#include "server/jobs/access.h"
#include "slurm/dependency.h"

#include <inttypes.h>

#define OF_ARRAY " FROM slurm_jobs s JOIN jobs j ON j.id = s.job_id WHERE s.array_id = $1"

/* Of one job, or of all the tasks of an array. */
typedef struct {
    int64_t unstarted, unfinished, unsuccessful;
    int64_t last_start_ms;
} Outcome;

typedef enum {
    WAITING,
    MET,
    FAILED,
} Finding;

/* Which job a condition means, for a dependant that is the task `own_task` of its array. */
static bool resolve(Db *db, const Actor *actor, const Condition *condition, int own_task,
                    int64_t *id, bool *whole_array, GError **error)
{
    int task = condition->task == NO_TASK && condition->kind == AWAIT_SAME_TASK ? own_task
                                                                                : condition->task;
    g_autoptr(Rows) tasks =
        db_query(db, "SELECT job_id FROM slurm_jobs WHERE array_id = $1 AND array_task = $2",
                 WITH(INT(condition->job), INT(task)), error);
    if (!tasks || !db_any(db, "SELECT 1 FROM slurm_jobs WHERE array_id = $1 LIMIT 1",
                          WITH(INT(condition->job)), whole_array, error)) {
        return false;
    }
    bool has_task = rows_next(tasks);
    *id = has_task ? rows_integer(tasks, "job_id") : condition->job;
    *whole_array &= !has_task;
    if (!job_require_access(db, actor, *id, ACCESS_VIEW, error)) {
        return false;
    }
    return has_task || condition->task == NO_TASK ||
           fail(error, ERROR_NOT_FOUND, "job %" PRId64 " has no task %d", condition->job,
                condition->task);
}

static char *label_of(const Condition *condition, bool whole_array)
{
    GString *label = g_string_new(await_name(condition->kind));
    if (condition->job) {
        g_string_append_printf(label, ":%" PRId64 "%s", condition->job, whole_array ? "_*" : "");
    }
    if (condition->task != NO_TASK) {
        g_string_append_printf(label, "_%d", condition->task);
    }
    if (condition->delay_minutes) {
        g_string_append_printf(label, "+%d", condition->delay_minutes);
    }
    return g_string_free(label, false);
}

static bool add(Txn *txn, const Actor *actor, Rows *own, guint place, const Condition *condition,
                GError **error)
{
    int own_task = rows_is_null(own, "array_task") ? NO_TASK : (int)rows_integer(own, "array_task");
    int64_t awaited = 0;
    bool whole_array = false;
    if (condition->job &&
        !resolve(txn->db, actor, condition, own_task, &awaited, &whole_array, error)) {
        return false;
    }
    g_autofree char *label = label_of(condition, whole_array);
    return db_run(txn->db,
                  "INSERT INTO slurm_conditions (job_id, place, kind, awaited_id, whole_array,"
                  " delay_minutes, label) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                  WITH(INT(rows_integer(own, "job_id")), INT(place),
                       TEXT(await_name(condition->kind)), INT(awaited), INT(whole_array),
                       INT(condition->delay_minutes), TEXT(label)),
                  error);
}

/* Only a change to a job that others wait for can close a circle. */
static bool refuse_circle(Db *db, Rows *own, GError **error)
{
    bool is_circular = false;
    return db_any(db,
                  "WITH RECURSIVE behind (id, array_id) AS (SELECT job_id, array_id FROM slurm_jobs"
                  " WHERE job_id = $1 UNION SELECT s.job_id, s.array_id FROM behind b"
                  " JOIN slurm_conditions c ON c.awaited_id IN (b.id, b.array_id)"
                  " AND c.awaited_id = CASE WHEN c.whole_array = 1 THEN b.array_id ELSE b.id END"
                  " JOIN slurm_jobs s ON s.job_id = c.job_id)"
                  " SELECT 1 FROM behind b JOIN slurm_conditions c ON c.job_id = $1"
                  " AND c.awaited_id = CASE WHEN c.whole_array = 1 THEN b.array_id ELSE b.id END",
                  WITH(INT(rows_integer(own, "job_id"))), &is_circular, error) &&
           (!is_circular || fail(error, ERROR_INVALID, "Circular job dependency"));
}

bool conditions_set(Txn *txn, const Actor *actor, const Job *job, const char *text, GError **error)
{
    g_auto(SlurmDependency) dependency = {0};
    if (!slurm_dependency_parse(text ?: "", &dependency, error)) {
        return false;
    }
    g_autoptr(Rows) own = db_query_one(
        txn->db, "SELECT job_id, array_task FROM slurm_jobs WHERE job_id = $1", WITH(INT(job->id)),
        error, "job %" PRId64 " was not submitted by Slurm's commands", job->id);
    if (!own ||
        !db_run(txn->db, "DELETE FROM slurm_conditions WHERE job_id = $1", WITH(INT(job->id)),
                error) ||
        !db_run(txn->db, "UPDATE slurm_jobs SET any_condition = $2 WHERE job_id = $1",
                WITH(INT(job->id), INT(dependency.any)), error)) {
        return false;
    }
    for (guint i = 0; i < dependency.conditions->len; i++) {
        if (!add(txn, actor, own, i, &g_array_index(dependency.conditions, Condition, i), error)) {
            return false;
        }
    }
    return dependency.conditions->len == 0 || refuse_circle(txn->db, own, error);
}

Outcomes *outcomes_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

#define SELECT_OUTCOME                                                                             \
    "SELECT coalesce(sum(CASE WHEN j.state IN ('pending', 'starting') THEN 1 ELSE 0 END), 0) AS "  \
    "unstarted,"                                                                                   \
    " coalesce(sum(CASE WHEN j.finished_ms = 0 THEN 1 ELSE 0 END), 0) AS unfinished,"              \
    " coalesce(sum(CASE WHEN j.state = 'succeeded' THEN 0 ELSE 1 END), 0) AS unsuccessful,"        \
    " coalesce(max(CASE WHEN j.started_ms > 0 THEN j.started_ms ELSE j.finished_ms END), 0) AS "   \
    "last_start_ms"

static const Outcome *find_outcome(Db *db, Outcomes *outcomes, int64_t id, bool whole_array,
                                   GError **error)
{
    int64_t key = whole_array ? -id : id;
    if (!g_hash_table_contains(outcomes, &key)) {
        g_autoptr(Rows) row = db_query(db,
                                       whole_array ? SELECT_OUTCOME OF_ARRAY
                                                   : SELECT_OUTCOME " FROM jobs j WHERE j.id = $1",
                                       WITH(INT(id)), error);
        if (!row || !rows_next(row)) {
            return NULL;
        }
        const Outcome outcome = {rows_integer(row, "unstarted"), rows_integer(row, "unfinished"),
                                 rows_integer(row, "unsuccessful"),
                                 rows_integer(row, "last_start_ms")};
        g_hash_table_insert(outcomes, g_memdup2(&key, sizeof key),
                            g_memdup2(&outcome, sizeof outcome));
    }
    return g_hash_table_lookup(outcomes, &key);
}

static Finding weigh(Await kind, const Outcome *outcome)
{
    if (kind == AWAIT_START ? outcome->unstarted : outcome->unfinished) {
        return WAITING;
    }
    bool needs_success = kind == AWAIT_OK || kind == AWAIT_SAME_TASK;
    bool is_let_down = outcome->unsuccessful ? needs_success : kind == AWAIT_NOT_OK;
    return is_let_down ? FAILED : MET;
}

bool conditions_try(Db *db, const Actor *actor, const char *text, int64_t *awaited, GError **error)
{
    g_auto(SlurmDependency) dependency = {0};
    g_autoptr(Outcomes) outcomes = outcomes_new();
    if (!slurm_dependency_parse(text ?: "", &dependency, error)) {
        return false;
    }
    for (guint i = 0; i < dependency.conditions->len; i++) {
        const Condition *condition = &g_array_index(dependency.conditions, Condition, i);
        int64_t id = 0;
        bool whole_array = false;
        if (condition->job && !resolve(db, actor, condition, NO_TASK, &id, &whole_array, error)) {
            return false;
        }
        const Outcome *outcome = find_outcome(db, outcomes, id, whole_array, error);
        if (!outcome) {
            return false;
        }
        *awaited = id && weigh(condition->kind, outcome) != MET ? id : *awaited;
    }
    return true;
}

/* The owner's latest earlier job of the same name that has yet to end, or 0. */
static bool find_namesake(Db *db, const Job *job, int64_t *id, GError **error)
{
    g_autoptr(Rows) row = db_query(db,
                                   "SELECT coalesce(max(id), 0) AS id FROM jobs"
                                   " WHERE state IN ('pending', 'starting', 'running', 'stopping')"
                                   " AND user_id + 0 = $1 AND name = $2 AND id + 0 < $3",
                                   WITH(INT(job->user_id), TEXT(job->name), INT(job->id)), error);
    *id = row && rows_next(row) ? rows_integer(row, "id") : 0;
    return row;
}

typedef struct {
    Finding finding;
    int64_t awaited, begin_ms;
} Judgement;

static bool judge_one(Db *db, const Job *job, Rows *row, Outcomes *outcomes, Judgement *judgement,
                      GError **error)
{
    Await kind = await_parse(rows_text(row, "kind"));
    *judgement = (Judgement){FAILED, rows_integer(row, "awaited_id")};
    if (rows_integer(row, "failed")) {
        return true;
    }
    if (kind == AWAIT_SINGLETON) {
        bool found = find_namesake(db, job, &judgement->awaited, error);
        judgement->finding = judgement->awaited ? WAITING : MET;
        return found;
    }
    const Outcome *outcome =
        find_outcome(db, outcomes, judgement->awaited, rows_integer(row, "whole_array"), error);
    int64_t delay_ms = kind == AWAIT_START ? rows_integer(row, "delay_minutes") * 60000 : 0;
    if (outcome) {
        judgement->finding = weigh(kind, outcome);
        judgement->begin_ms =
            delay_ms && judgement->finding == MET ? outcome->last_start_ms + delay_ms : 0;
    }
    return outcome;
}

static bool store(Db *db, Rows *row, const Judgement *judgement, GError **error)
{
    const DbValue *values = WITH(INT(rows_integer(row, "job_id")), INT(rows_integer(row, "place")),
                                 INT(judgement->awaited), INT(judgement->finding == FAILED));
    if (judgement->finding == MET) {
        return db_run(db,
                      rows_integer(row, "any_condition")
                          ? "DELETE FROM slurm_conditions WHERE job_id = $1"
                          : "DELETE FROM slurm_conditions WHERE job_id = $1 AND place = $2",
                      values, error);
    }
    bool is_news = judgement->awaited != rows_integer(row, "awaited_id") ||
                   (judgement->finding == FAILED) != rows_integer(row, "failed");
    return !is_news || db_run(db,
                              "UPDATE slurm_conditions SET awaited_id = $3, failed = $4"
                              " WHERE job_id = $1 AND place = $2",
                              values, error);
}

bool conditions_judge(Txn *txn, const Job *job, Outcomes *outcomes, Standing *standing,
                      GError **error)
{
    g_autoptr(Rows) rows =
        db_query(txn->db,
                 "SELECT c.*, s.any_condition FROM slurm_conditions c JOIN slurm_jobs s"
                 " ON s.job_id = c.job_id WHERE c.job_id = $1 ORDER BY c.place",
                 WITH(INT(job->id)), error);
    g_autoptr(GString) text = g_string_new("");
    int64_t jobs[FAILED + 1] = {0}, begin_ms = 0; /* The last of each finding. */
    bool any = false;
    while (rows && rows_next(rows)) {
        Judgement judgement;
        if (!judge_one(txn->db, job, rows, outcomes, &judgement, error) ||
            !store(txn->db, rows, &judgement, error)) {
            return false;
        }
        any = rows_integer(rows, "any_condition");
        begin_ms = MAX(begin_ms, judgement.begin_ms);
        if (judgement.finding == MET && any) {
            *standing = (Standing){.begin_ms = begin_ms};
            return true;
        }
        jobs[judgement.finding] = judgement.awaited;
        if (judgement.finding != MET) {
            g_string_append_printf(text, "%s%s(%s)",
                                   !text->len ? ""
                                   : any      ? "?"
                                              : ",",
                                   rows_text(rows, "label"),
                                   judgement.finding == FAILED ? "failed" : "unfulfilled");
        }
    }
    bool hopeless = jobs[FAILED] && !(any && jobs[WAITING]);
    *standing = (Standing){jobs[hopeless ? FAILED : WAITING], hopeless,
                           text->len ? g_strdup(text->str) : NULL, begin_ms};
    return rows;
}

/* The last tasks are looked at first, since they are the likeliest to be unfinished. */
static bool array_has_news(Db *db, int64_t array_id, bool *has_news, GError **error)
{
    bool is_awaited = false, start_is_awaited = false, is_under_way = false;
    const DbValue *values = WITH(INT(array_id));
    if (!db_any(db,
                "SELECT 1 FROM slurm_conditions WHERE awaited_id = $1 AND whole_array = 1 LIMIT 1",
                values, &is_awaited, error)) {
        return false;
    }
    bool known =
        !is_awaited ||
        (db_any(db,
                "SELECT 1 FROM slurm_conditions WHERE awaited_id = $1"
                " AND whole_array = 1 AND kind = 'after' LIMIT 1",
                values, &start_is_awaited, error) &&
         db_any(db,
                start_is_awaited
                    ? "SELECT 1" OF_ARRAY
                      " AND j.state IN ('pending', 'starting') ORDER BY s.array_task DESC LIMIT 1"
                    : "SELECT 1" OF_ARRAY
                      " AND j.finished_ms = 0 ORDER BY s.array_task DESC LIMIT 1",
                values, &is_under_way, error));
    *has_news = is_awaited && !is_under_way;
    return known;
}

GArray *conditions_dependants(Db *db, int64_t id, int64_t array_id, GError **error)
{
    bool has_news = false;
    if (array_id && !array_has_news(db, array_id, &has_news, error)) {
        return NULL;
    }
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT job_id FROM slurm_conditions WHERE awaited_id = $1 AND whole_array = 0"
        " UNION SELECT job_id FROM slurm_conditions WHERE awaited_id = $2 AND whole_array = 1"
        " ORDER BY job_id",
        WITH(INT(id), INT(has_news ? array_id : 0)), error);
    GArray *ids = rows ? g_array_new(false, false, sizeof(int64_t)) : NULL;
    while (rows && rows_next(rows)) {
        g_array_append_vals(ids, &(int64_t){rows_integer(rows, "job_id")}, 1);
    }
    return ids;
}
