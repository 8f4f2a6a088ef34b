#include "server/slurm/filter.h"

#include "base/clock.h"
#include "base/order.h"
#include "server/jobs/access.h"
#include "server/slurm/record.h"
#include "slurm/job_choice.h"
#include "slurm/states.h"

enum {
    ROWS_AT_ONCE = 1000,
    IDS_MAX = 1000000,
};

/* Ids that follow each other, as an array's do. */
typedef struct {
    int64_t first, last;
} Run;

/* $1 is the id to go on after, $2 the limit and $3 the viewer. The ids come first, from an index,
 * so that no row is read only to be skipped. */
#define ROWS_OF(terms)                                                                             \
    SLURM_RECORD_SELECT                                                                            \
    " WHERE j.id IN (SELECT j.id FROM jobs j WHERE j.id > $1"                                      \
    " AND ($3 = 0 OR " JOB_IS_VISIBLE_TO("$3") ") AND " terms                                      \
                                               " ORDER BY j.id LIMIT $2) ORDER BY j.id"

/* A "_" in a name matches too much, which job_filter_passes() makes good. */
#define OF_USERS                                                                                   \
    "(CAST($4 AS TEXT) IS NULL"                                                                    \
    " OR j.user_id IN (SELECT id FROM users WHERE $4 LIKE '%,' || name || ',%'))"

#define UNFINISHED "j.state IN ('pending', 'starting', 'running', 'stopping') AND " OF_USERS

/* The planner cannot see through a CASE, and so scans jobs_by_time, which has all of this. */
#define IN_WINDOW                                                                                  \
    "CASE WHEN (j.finished_ms = 0 OR j.finished_ms >= $5) AND j.submitted_ms <= $6 AND " OF_USERS  \
    " THEN 1 END = 1"

static GStrv read_list(const Call *call, const char *name)
{
    const char *text = call_query(call, name);
    return text ? g_strsplit(text, ",", -1) : NULL;
}

static bool read_time(const Call *call, const char *name, int64_t *time_ms, GError **error)
{
    const char *text = call_query(call, name);
    return !text || clock_parse(text, time_ms) ||
           fail(error, ERROR_INVALID, "%s: give a time such as 2030-01-31T09:30:00Z", name);
}

static bool read_states(const Call *call, JobFilter *filter, GError **error)
{
    const char *text = call_query(call, "state");
    if (text && !(filter->states = slurm_states_parse(text, error))) {
        return fail_within(error, "state: ");
    }
    if (text && !*filter->states) {
        g_clear_pointer(&filter->states, g_strfreev);
    }
    bool any_final = !filter->states;
    for (char **state = filter->states; state && *state; state++) {
        any_final |= slurm_state_is_final(*state);
    }
    filter->unfinished |= !any_final;
    return true;
}

static bool add_ids(GArray *ids, const JobChoice *choice, Db *db, GError **error)
{
    const GArray *tasks = choice->tasks.indexes;
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT job_id, array_task FROM slurm_jobs"
                 " WHERE array_id = $1 AND array_task BETWEEN $2 AND $3",
                 WITH(INT(choice->job), INT(tasks ? g_array_index(tasks, int, 0) : 0),
                      INT(tasks ? g_array_index(tasks, int, tasks->len - 1) : ARRAY_INDEX_MAX)),
                 error);
    while (rows && rows_next(rows)) {
        int64_t id = rows_integer(rows, "job_id");
        if (job_choice_covers(choice, id, choice->job, (int)rows_integer(rows, "array_task"))) {
            g_array_append_val(ids, id);
        }
    }
    if (!tasks) {
        g_array_append_val(ids, choice->job);
    }
    return rows;
}

static GArray *join_runs(GArray *ids)
{
    GArray *runs = g_array_new(false, false, sizeof(Run));
    g_array_sort(ids, by_number);
    for (guint i = 0; i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        Run *last = runs->len ? &g_array_index(runs, Run, runs->len - 1) : NULL;
        if (last && id - 1 <= last->last) {
            last->last = id;
        } else {
            g_array_append_vals(runs, &(Run){id, id}, 1);
        }
    }
    return runs;
}

static bool read_ids(const Call *call, Db *db, JobFilter *filter, GError **error)
{
    const char *text = call_query(call, "id");
    g_autoptr(GArray) choices = text ? job_choices_parse(text, error) : NULL;
    if (!choices) {
        return !text || fail_within(error, "id: ");
    }
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < choices->len; i++) {
        if (!add_ids(ids, &g_array_index(choices, JobChoice, i), db, error)) {
            return false;
        }
        if (ids->len > IDS_MAX) {
            return fail(error, ERROR_TOO_LARGE, "id: name at most %d jobs and tasks", IDS_MAX);
        }
    }
    filter->runs = join_runs(ids);
    return true;
}

bool job_filter_read(const Call *call, Db *db, JobFilter *filter, GError **error)
{
    *filter = (JobFilter){
        .viewer_id = call->actor.administrator ? 0 : call->actor.user_id,
        .users = read_list(call, "user"),
        .names = read_list(call, "name"),
        .accounts = read_list(call, "account"),
        .partitions = read_list(call, "partition"),
        .qos = read_list(call, "qos"),
        .nodes = read_list(call, "node"),
        .until_ms = G_MAXINT64,
    };
    return read_time(call, "since", &filter->since_ms, error) &&
           read_time(call, "until", &filter->until_ms, error) &&
           call_query_bool(call, "unfinished", &filter->unfinished, error) &&
           read_states(call, filter, error) && read_ids(call, db, filter, error);
}

static Rows *next_in_runs(const JobFilter *filter, Db *db, int64_t after_id, GError **error)
{
    for (guint i = 0; i < filter->runs->len; i++) {
        const Run *run = &g_array_index(filter->runs, Run, i);
        if (run->last <= after_id) {
            continue;
        }
        g_autoptr(Rows) rows = db_query(db, ROWS_OF("j.id <= $4"),
                                        WITH(INT(MAX(after_id, run->first - 1)), INT(ROWS_AT_ONCE),
                                             INT(filter->viewer_id), INT(run->last)),
                                        error);
        if (!rows || rows_count(rows) > 0) {
            return g_steal_pointer(&rows);
        }
    }
    return rows_new();
}

Rows *job_filter_next_rows(const JobFilter *filter, Db *db, int64_t after_id, GError **error)
{
    if (filter->runs) {
        return next_in_runs(filter, db, after_id, error);
    }
    g_autofree char *joined = filter->users ? g_strjoinv(",", filter->users) : NULL;
    g_autofree char *users = joined ? g_strconcat(",", joined, ",", NULL) : NULL;
    return db_query(db, filter->unfinished ? ROWS_OF(UNFINISHED) : ROWS_OF(IN_WINDOW),
                    WITH(INT(after_id), INT(ROWS_AT_ONCE), INT(filter->viewer_id), TEXT(users),
                         INT(filter->since_ms), INT(filter->until_ms)),
                    error);
}

static bool allows(char *const *list, const char *value)
{
    return !list || (value && g_strv_contains((const char *const *)list, value));
}

static bool has_any_node(char *const *wanted, Rows *row)
{
    g_autoptr(json_t) nodes = record_nodes(row);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (allows(wanted, json_string_value(json_array_get(nodes, i)))) {
            return true;
        }
    }
    return false;
}

bool job_filter_passes(const JobFilter *filter, Rows *row)
{
    int64_t finished_ms = rows_integer(row, "finished_ms");
    return (!finished_ms || (!filter->unfinished && finished_ms >= filter->since_ms)) &&
           rows_integer(row, "submitted_ms") <= filter->until_ms &&
           allows(filter->names, rows_text(row, "name")) &&
           allows(filter->users, rows_text(row, "user_name")) &&
           allows(filter->partitions, rows_text(row, "pool")) &&
           allows(filter->accounts, rows_text(row, "group_name")) &&
           allows(filter->qos, record_qos(row)) &&
           (!filter->states || allows(filter->states, record_outcome(row).state)) &&
           (!filter->nodes || has_any_node(filter->nodes, row));
}

void job_filter_clear(JobFilter *filter)
{
    g_clear_pointer(&filter->runs, g_array_unref);
    g_strfreev(filter->users);
    g_strfreev(filter->names);
    g_strfreev(filter->accounts);
    g_strfreev(filter->partitions);
    g_strfreev(filter->qos);
    g_strfreev(filter->states);
    g_strfreev(filter->nodes);
}
