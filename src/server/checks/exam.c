#include "server/checks/exam.h"

#include "base/error.h"
#include "server/checks/examiners.h"
#include "server/nodes/inventory.h"
#include "server/nodes/nodes.h"

static void subject_clear(Subject *subject)
{
    g_free(subject->node);
    g_strfreev(subject->cards);
}

Exam *exam_new(Server *server)
{
    Exam *exam = g_new(Exam, 1);
    *exam = (Exam){
        .server = server,
        .settings = server->config->checks,
        .subjects = g_array_new(false, false, sizeof(Subject)),
        .results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free),
    };
    g_array_set_clear_func(exam->subjects, (GDestroyNotify)subject_clear);
    return exam;
}

void exam_add_subject(Exam *exam, Subject subject)
{
    subject.cards = subject.cards ?: g_new0(char *, 1);
    g_array_append_val(exam->subjects, subject);
}

GHashTable *nodes_with_other_jobs(Server *server, int64_t job, GError **error)
{
    g_autoptr(Rows) rows = db_pool_query(
        server->readers,
        "SELECT DISTINCT node FROM workers WHERE released_ms IS NULL AND job_id <> $1",
        WITH(INT(job)), error);
    GHashTable *names = rows ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    while (rows && rows_next(rows)) {
        g_hash_table_add(names, g_strdup(rows_text(rows, "node")));
    }
    return names;
}

static void find_cards(const Exam *exam, int rank, Subject *subject)
{
    const Job *job = exam->job;
    const WorkerPlace *place = &job->placement->workers[rank];
    g_autoptr(json_t) inventory = nodes_inventory(exam->server->nodes, place->node);
    const json_t *card = inventory_gpu(inventory, place->gpus[0]);
    if (!place->gpus[0]) {
        return;
    }
    subject->share_milli =
        request_share_of_card(&job->request, rank, json_get_integer(card, "memory_bytes")).milli;
    if (json_get_bool(card, "simulated")) {
        subject->no_burn = "simulated cards have no burn";
    } else if (!engine_info(exam->server->engine)->has_nodes) {
        subject->cards = g_strdupv(place->gpus);
    } else if (json_array_size(job_devices(job, rank)) == g_strv_length(place->gpus)) {
        subject->cards = json_to_strv(job_devices(job, rank));
    } else {
        subject->no_burn = "the device plugin did not say which cards it gave";
    }
}

/* By rank. */
static bool *find_ended(Server *server, const Job *job, GError **error)
{
    g_autoptr(Rows) rows = db_pool_query(
        server->readers,
        "SELECT rank FROM workers WHERE job_id = $1 AND attempt = $2 AND state <> 'running'",
        WITH(INT(job->id), INT(job->attempt)), error);
    bool *has_ended = rows ? g_new0(bool, job->placement->count) : NULL;
    while (rows && rows_next(rows)) {
        has_ended[rows_integer(rows, "rank")] = true;
    }
    return has_ended;
}

Exam *exam_of_job(Server *server, Job *job, bool containers, GError **error)
{
    g_autoptr(GHashTable) crowded = nodes_with_other_jobs(server, job->id, error);
    g_autofree bool *has_ended = crowded ? find_ended(server, job, error) : NULL;
    if (!has_ended) {
        return NULL;
    }
    Exam *exam = exam_new(server);
    exam->job = job_ref(job);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int rank = 0; rank < job->placement->count; rank++) {
        if (containers && has_ended[rank]) {
            continue;
        }
        char *node = job->placement->workers[rank].node;
        Subject subject = {
            .node = g_strdup(node),
            .rank = containers ? rank : NO_RANK,
            .crowded = g_hash_table_contains(crowded, node),
            .first_on_node = g_hash_table_add(seen, node),
        };
        find_cards(exam, rank, &subject);
        exam_add_subject(exam, subject);
    }
    return exam;
}

Result *exam_add_result(Exam *exam, Result result)
{
    Result *copy = result_copy(&result);
    g_ptr_array_add(exam->results, copy);
    return copy;
}

GPtrArray *exam_results_from(const Exam *exam, guint first)
{
    GPtrArray *results = g_ptr_array_new();
    for (guint i = first; i < exam->results->len; i++) {
        g_ptr_array_add(results, exam->results->pdata[i]);
    }
    return results;
}

bool exam_goes_on(Exam *exam)
{
    if (!exam->interruption && examiners_are_stopping(exam->server->examiners)) {
        error_set(&exam->interruption, ERROR_UNAVAILABLE, "the server is stopping; try again");
    }
    if (!exam->interruption && exam->is_wanted && !exam->is_wanted(exam)) {
        error_set(&exam->interruption, ERROR_CONFLICT, "the job has stopped meanwhile");
    }
    return !exam->interruption;
}

void exam_free(Exam *exam)
{
    g_clear_pointer(&exam->job, job_unref);
    g_array_unref(exam->subjects);
    g_ptr_array_unref(exam->results);
    g_clear_error(&exam->interruption);
    g_free(exam);
}
