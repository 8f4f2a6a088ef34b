#include "server/backup/retention.h"

#include "base/clock.h"
#include "base/units.h"
#include "server/backup/handlers.h"
#include "server/jobs/removal.h"
#include "server/live/live.h"
#include "server/monitor/monitor.h"
#include "server/policy/rules.h"
#include "server/site/janitor.h"

#include <inttypes.h>

#define RULE_NAME "site"
#define BATCH "200"

static const RuleKind rules_of_retention = {"retention", "policy"};

typedef enum {
    KEPT_HISTORY,
    KEPT_LOGS,
    KEPT_METRICS,
    KEPT_AUDIT, /* Those before it are of jobs. */
    KEPT_COUNT,
} Kept;

/* Each slot is an element of an array of seconds, where 0 is for ever. */
static const Field fields[] = {
    [KEPT_HISTORY] = {"history", field_duration, KEPT_HISTORY * sizeof(int64_t), 1,
                      36500 * INT64_C(86400)},
    [KEPT_LOGS] = {"logs", field_duration, KEPT_LOGS * sizeof(int64_t), 1, 36500 * INT64_C(86400)},
    [KEPT_METRICS] = {"metrics", field_duration, KEPT_METRICS * sizeof(int64_t), 1,
                      36500 * INT64_C(86400)},
    [KEPT_AUDIT] = {"audit", field_duration, KEPT_AUDIT * sizeof(int64_t), 1,
                    36500 * INT64_C(86400)},
    {0},
};

static bool load_ages(const Server *server, int64_t ages_s[static KEPT_COUNT], GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(json_t) rule =
        reader.db ? rule_find_or_empty(reader.db, &rules_of_retention, RULE_NAME, error) : NULL;
    return rule && fields_read(fields, &(Document){.root = rule}, ages_s, error);
}

bool get_retention(Call *call, GError **error)
{
    int64_t ages_s[KEPT_COUNT] = {0};
    if (!load_ages(call->server, ages_s, error)) {
        return false;
    }
    json_t *policy = json_object();
    for (Kept kept = 0; kept < KEPT_COUNT; kept++) {
        g_autofree char *age = ages_s[kept] ? duration_format(ages_s[kept]) : NULL;
        json_object_set_new(policy, fields[kept].name, json_text(age));
    }
    return call_reply(call, 200, policy);
}

static bool amend_rule(Txn *txn, void *changes, GError **error)
{
    live_announce_after_commit(txn, TOPIC_POLICY);
    janitor_sweep_after_commit(txn);
    return rule_amend_stored(txn->db, &rules_of_retention, RULE_NAME, changes, error);
}

bool change_retention(Call *call, GError **error)
{
    return fields_read(fields, call->body, (int64_t[KEPT_COUNT]){0}, error) &&
           writer_run(call->server->writer, amend_rule, call->body->root, error) &&
           get_retention(call, error);
}

/* Some jobs that had ended by `before_ms` when they were listed. */
typedef struct {
    Kept kept;
    int64_t before_ms;
    Rows *ids;
} Batch;

/* By attempt, since a restart may begin the next before the janitor has come. */
static bool discard_logs(Txn *txn, Job *job, GError **error)
{
    bool discarded = true;
    for (WorkerId worker = {job->id, 1}; discarded && worker.attempt <= job->attempt;
         worker.attempt++) {
        for (worker.rank = 0; discarded && worker.rank < job->request.workers; worker.rank++) {
            g_autofree char *path =
                g_strdup_printf("logs/%" PRId64 "/%d-%d", job->id, worker.attempt, worker.rank);
            discarded = janitor_discard(txn, path, error);
        }
    }
    return discarded &&
           db_run(txn->db, "UPDATE jobs SET logs_expired_ms = $2 WHERE id = $1",
                  WITH(INT(job->id), INT(txn->now_ms)), error) &&
           job_record(txn, job, "expired", CAUSE_NONE,
                      "its output was deleted, as the site's retention says", error);
}

static bool discard_metrics(Txn *txn, Job *job, GError **error)
{
    return monitor_discard_job(txn, job->id, error) &&
           db_run(txn->db, "UPDATE jobs SET metrics_expired_ms = $2 WHERE id = $1",
                  WITH(INT(job->id), INT(txn->now_ms)), error) &&
           job_record(txn, job, "expired", CAUSE_NONE,
                      "its readings were deleted, as the site's retention says", error);
}

static bool remove_unless_needed(Txn *txn, Job *job, GError **error)
{
    bool is_needed = false;
    /* An environment that has been removed can be made again for a while. */
    if (!db_any(txn->db,
                "SELECT 1 FROM checkpoints WHERE job_id = $1"
                " UNION SELECT 1 FROM environments WHERE job_id = $1 OR image_job_id = $1"
                " UNION SELECT 1 FROM environment_snapshots WHERE job_id = $1",
                WITH(INT(job->id)), &is_needed, error)) {
        return false;
    }
    return is_needed || !job_check_removable(txn->db, job, NULL) || job_remove(txn, job, error);
}

static bool expire(Txn *txn, void *data, GError **error)
{
    static bool (*const actions[KEPT_COUNT])(Txn *, Job *, GError **) = {
        remove_unless_needed, discard_logs, discard_metrics};
    const Batch *batch = data;
    while (rows_next(batch->ids)) {
        g_autoptr(Job) job = NULL;
        if (!job_find(txn->db, rows_integer(batch->ids, "id"), &job, error) ||
            (job && job->finished_ms && job->finished_ms < batch->before_ms &&
             !actions[batch->kept](txn, job, error))) {
            return false;
        }
    }
    return true;
}

#define LIST_OLD(condition)                                                                        \
    "SELECT id FROM jobs WHERE id > $1 AND finished_ms > 0 AND finished_ms < $2" condition         \
    " ORDER BY id LIMIT " BATCH

static bool sweep(const Server *server, Kept kept, int64_t age_s, GError **error)
{
    static const char *const queries[KEPT_COUNT] = {
        LIST_OLD(""), LIST_OLD(" AND logs_expired_ms < finished_ms"),
        LIST_OLD(" AND metrics_expired_ms < finished_ms")};
    Batch batch = {kept, clock_now_ms() - age_s * 1000};
    for (int64_t after = 0;;) {
        g_autoptr(Rows) ids = batch.ids = db_pool_query(
            server->readers, queries[kept], WITH(INT(after), INT(batch.before_ms)), error);
        if (!ids || rows_count(ids) == 0) {
            return ids;
        }
        if (!writer_run(server->writer, expire, &batch, error)) {
            return false;
        }
        after = rows_integer(ids, "id");
    }
}

static bool delete_old_entries(Txn *txn, void *age_s, GError **error)
{
    return db_run(txn->db, "DELETE FROM audit WHERE at_ms < $1",
                  WITH(INT(txn->now_ms - *(int64_t *)age_s * 1000)), error);
}

bool retention_sweep(const Server *server, GError **error)
{
    int64_t ages_s[KEPT_COUNT] = {0};
    bool swept = load_ages(server, ages_s, error);
    for (Kept kept = 0; swept && kept < KEPT_AUDIT; kept++) {
        swept = !ages_s[kept] || sweep(server, kept, ages_s[kept], error);
    }
    return swept && (!ages_s[KEPT_AUDIT] ||
                     writer_run(server->writer, delete_old_entries, &ages_s[KEPT_AUDIT], error));
}
