#include "server/runner/saving.h"

#include "base/clock.h"
#include "base/error.h"
#include "server/checkpoints/commit.h"
#include "server/checkpoints/resumption.h"
#include "server/nodes/nodes.h"
#include "server/runner/report.h"
#include "server/runner/run.h"
#include "server/site/state_folder.h"
#include "wire/checkpoint.h"

#include <inttypes.h>

#define INBOX_IN_CONTAINER "/berth/checkpoints"
#define JOB_IN_CONTAINER "/berth/resume"
#define STORED_IN_CONTAINER "/berth/stored"

static char *stored_path(const Run *run)
{
    return state_path(run->server->state, "checkpoints/%" PRId64,
                      json_get_integer(run->saving.resume, "job"));
}

static void load_resume(Run *run)
{
    Saving *saving = &run->saving;
    g_autoptr(GError) error = NULL;
    g_auto(DbReader) reader = db_read(run->server->readers, &error);
    json_t *resume = reader.db ? resumption_load(reader.db, run->job, &error) : NULL;
    saving->failure = error ? g_strdup(error->message) : NULL;
    if (!json_is_object(resume)) {
        return;
    }
    saving->resume = resume;
    g_autofree char *stored = stored_path(run);
    bool isolated = !server_is_single_user(run->server);
    json_object_set_new(resume, "job_seen_as", json_text(isolated ? JOB_IN_CONTAINER : NULL));
    json_object_set_new(resume, "stored_seen_as",
                        json_text(isolated ? STORED_IN_CONTAINER : stored));
}

void saving_begin(Run *run)
{
    const Job *job = run->job;
    g_autoptr(JobSpec) spec = job_spec(job, NULL);
    if (!spec || spec->build || job->environment_id || job->viewed_job_id || job->service_id) {
        return;
    }
    run->saving = (Saving){spec->checkpoint_memory_bytes, .is_offered = true};
    if (job->attempt > 1 || spec->resume_from) {
        load_resume(run);
    }
}

static void add_storage(const Server *server, const char *node_name, json_t *terms)
{
    g_auto(EngineNode) node = {0};
    bool has_nodes = engine_info(server->engine)->has_nodes;
    engine_find_node(server->engine, node_name, &node);
    const char *data = has_nodes ? node.data_path ?: CLAIM_IN_POD : server->state->data_path;
    json_object_set_new(terms, "storage", json_sprintf("%s/checkpoints", data));
    json_object_set_new(terms, "on_node", json_boolean(node.data_path));
}

void saving_add_to_prepare(const Run *run, int rank, json_t *message)
{
    const Saving *saving = &run->saving;
    if (!saving->is_offered) {
        return;
    }
    int64_t all_bytes = request_of_rank(&run->job->request, rank).memory_bytes;
    json_t *terms = json_pack(
        "{sI sI sO*}", "memory_bytes",
        (json_int_t)MIN(saving->memory_bytes ?: all_bytes / 2, all_bytes), "quota_bytes",
        (json_int_t)run->server->config->checkpoint_quota_bytes, "resume", saving->resume);
    add_storage(run->server, run->job->placement->workers[rank].node, terms);
    json_object_set_new(message, "checkpoints", terms);
}

bool saving_has_its_folders(const Run *run, const json_t *prepared)
{
    const json_t *folders = json_object_get(prepared, "checkpoints");
    bool can_resume = json_get_text(folders, "job") && json_get_text(folders, "view");
    return !folders || (json_get_text(folders, "inbox") && (can_resume || !run->saving.resume));
}

void saving_add_mounts(const Run *run, const json_t *prepared, GArray *mounts)
{
    const json_t *folders = json_object_get(prepared, "checkpoints");
    if (!folders) {
        return;
    }
    const ContainerMount inbox = {g_strdup(json_get_text(folders, "inbox")), INBOX_IN_CONTAINER};
    g_array_append_val(mounts, inbox);
    if (run->saving.resume) {
        const ContainerMount earlier[] = {
            {g_strdup(json_get_text(folders, "job")), JOB_IN_CONTAINER, true},
            {stored_path(run), STORED_IN_CONTAINER, true, MOUNT_DATA_FOLDER},
        };
        g_array_append_vals(mounts, earlier, G_N_ELEMENTS(earlier));
    }
}

bool saving_add_variables(const Run *run, const json_t *prepared, json_t *variables, GError **error)
{
    const json_t *folders = json_object_get(prepared, "checkpoints");
    if (run->saving.failure || (run->saving.resume && !folders)) {
        return fail(error, ERROR_CONFLICT, "%s",
                    run->saving.failure ?: "the node's agent is too old for checkpoints");
    }
    bool isolated = !server_is_single_user(run->server);
    if (folders) {
        json_object_set_new(
            variables, CHECKPOINT_DIR_VARIABLE,
            json_text(isolated ? INBOX_IN_CONTAINER : json_get_text(folders, "inbox")));
    }
    if (run->saving.resume) {
        const char *job = isolated ? JOB_IN_CONTAINER : json_get_text(folders, "job");
        json_object_set_new(variables, CHECKPOINT_RESUME_VARIABLE,
                            json_sprintf("%s/%s", job, json_get_text(folders, "view")));
    }
    return true;
}

bool saving_lets_start(const Member *member)
{
    return !member->run->saving.resume || member->restored ||
           !json_has_value(member->prepared, "checkpoints");
}

/* An agent's message on its way through the writer. */
typedef struct {
    WorkerId worker;
    char *node;
    json_t *message;
} Word;

static void word_free(void *data)
{
    Word *word = data;
    g_free(word->node);
    json_decref(word->message);
    g_free(word);
}

static void post(const Member *member, Change *change, json_t *message)
{
    Word *word = g_new(Word, 1);
    *word = (Word){member->id, g_strdup(member_node(member)), json_deep_copy(message)};
    writer_post(member->run->server->writer, change, word, word_free);
}

static void acknowledge(void *context, void *data)
{
    const Server *server = context;
    const Word *word = data;
    json_t *answer = node_message("part_ack", word->worker);
    json_object_set(answer, "ticket", json_object_get(word->message, "ticket"));
    nodes_send(server->nodes, word->node, answer);
}

static bool record_part(Txn *txn, void *data, GError **error)
{
    const Word *word = data;
    const Word copy = {word->worker, g_strdup(word->node), json_deep_copy(word->message)};
    txn_after_commit(txn, acknowledge, g_memdup2(&copy, sizeof copy), word_free);
    return checkpoint_record_part(txn, word->worker, word->message, error);
}

static bool condemn(Txn *txn, void *data, GError **error)
{
    const Word *word = data;
    return resumption_condemn(txn, word->worker, json_get_text(word->message, "message") ?: "",
                              error);
}

static char *describe_resumption(const Run *run)
{
    const json_t *resume = run->saving.resume;
    bool is_own = json_get_integer(resume, "job") == run->id.job;
    int in_memory = run->saving.parts_in_memory;
    int parts = (int)json_array_size(json_object_get(resume, "parts"));
    g_autofree char *source =
        in_memory == 0 || in_memory == parts
            ? g_strdup(in_memory ? "from memory" : "from storage")
            : g_strdup_printf("with %d of its %d parts from memory", in_memory, parts);
    return g_strdup_printf("resumed from checkpoint %s of %s %" PRId64 ", %s",
                           json_get_text(resume, "name"), is_own ? "attempt" : "job",
                           json_get_integer(resume, is_own ? "attempt" : "job"), source);
}

static void note_restored(Member *member, const json_t *message)
{
    Run *run = member->run;
    if (member->restored || !run->saving.resume) {
        return;
    }
    member->restored = true;
    int parts = (int)json_array_size(json_object_get(run->saving.resume, "parts"));
    run->saving.parts_in_memory += (int)CLAMP(json_get_integer(message, "in_memory"), 0, parts);
    if (++run->saving.restored == run->member_count) {
        g_autofree char *description = describe_resumption(run);
        report_once(run->server, run->id, "resumed", description);
    }
}

static void note_unrestored(Member *member, json_t *message)
{
    if (json_get_bool(message, "damaged")) {
        post(member, condemn, message);
    } else if (member->run->job->state == JOB_STARTING && !member->ending.failure) {
        member->ending.failure = g_strconcat("cannot read the checkpoint that it resumes from: ",
                                             json_get_text(message, "message"), NULL);
    }
}

/* Whether a worker has been lost with its node, and no unfinished checkpoint has its part. */
static bool is_copying_in_vain(const Run *run)
{
    for (int rank = 0; rank < run->member_count; rank++) {
        const Member *member = &run->members[rank];
        if (member->phase != PHASE_OVER || member->ending.fault != CAUSE_NODE_FAILURE) {
            continue;
        }
        g_autoptr(Rows) hope = db_pool_query(
            run->server->readers,
            "SELECT 1 FROM checkpoints c JOIN checkpoint_parts p ON p.checkpoint_id = c.id"
            " WHERE c.job_id = $1 AND c.state = 'saving' AND p.rank = $2",
            WITH(INT(run->id.job), INT(rank)), NULL);
        if (hope && rows_count(hope) == 0) {
            return true;
        }
    }
    return false;
}

/* An ended worker is not overdue while it copies, and should not hold up a restart for nothing. */
static void note_copying(Member *member)
{
    const Run *run = member->run;
    if (member->phase == PHASE_DRAINING && run->job->state == JOB_STOPPING) {
        member->saving_ms = MAX(clock_now_ms() - MAX(run->job->kill_at_ms, run->known_since_ms), 0);
    }
    if (!run->job->request.ps.count && is_copying_in_vain(run)) {
        nodes_send(run->server->nodes, member_node(member), node_message("give_up", member->id));
    }
}

void saving_hear(Member *member, json_t *message)
{
    const char *type = json_get_text(message, "type") ?: "";
    if (g_str_equal(type, "part")) {
        member->run->saving.has_saved = true;
        post(member, record_part, message);
    } else if (g_str_equal(type, "restored")) {
        note_restored(member, message);
    } else if (g_str_equal(type, "unrestored")) {
        note_unrestored(member, message);
    } else if (g_str_equal(type, "copying")) {
        note_copying(member);
    }
}

void saving_release(const Run *run)
{
    bool may_keep = run->saving.has_saved || run->id.attempt > 1 || !run->seen_starting;
    for (int rank = 0; may_keep && rank < run->member_count; rank++) {
        const Member *member = &run->members[rank];
        nodes_send(run->server->nodes, member_node(member), node_message("release", member->id));
    }
}

void saving_clear(Saving *saving)
{
    json_decref(saving->resume);
    g_free(saving->failure);
}
