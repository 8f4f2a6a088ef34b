#include "server/images/preload.h"

#include "base/units.h"
#include "server/jobs/submission.h"
#include "server/policy/rules.h"

#define HOST_LABEL "kubernetes.io/hostname"

typedef struct {
    const Actor *actor;
    const char *image, *host, *pool;
    int64_t job;
} Errand;

static bool submit(Txn *txn, void *data, GError **error)
{
    Errand *errand = data;
    JobSpec *spec = job_spec_new();
    g_auto(Submission) submission = {txn->context, errand->actor, spec};
    spec->name = g_strdup("preload");
    spec->image = g_strdup(errand->image);
    spec->command = g_strdupv((char *[]){"true", NULL});
    spec->cpu_milli = 10;
    spec->memory_bytes = 32 * MIB;
    spec->pool = g_strdup(errand->pool);
    g_autoptr(json_t) label = json_sprintf(HOST_LABEL "=%s", errand->host);
    if (!job_spec_set(spec, "label", label, error) || !submission_store(txn, &submission, error)) {
        return false;
    }
    errand->job = submission.job->id;
    return true;
}

/* Any pool will do that has the node. If none takes the job, the usual one's refusal stands. */
static bool send_to_node(Server *server, Errand *errand, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (writer_run(server->writer, submit, errand, &refusal)) {
        return true;
    }
    g_autoptr(Rows) pools = db_pool_query(server->readers, "SELECT name FROM rules WHERE kind = $1",
                                          WITH(TEXT(rules_of_pools.plural)), NULL);
    while (pools && rows_next(pools)) {
        errand->pool = rows_text(pools, "name");
        if (writer_run(server->writer, submit, errand, NULL)) {
            return true;
        }
    }
    g_propagate_error(error, g_steal_pointer(&refusal));
    return false;
}

bool preload_on_nodes(Server *server, const Actor *actor, const char *image, json_t *jobs,
                      GError **error)
{
    if (!engine_info(server->engine)->has_nodes) {
        return true;
    }
    g_autoptr(Rows) nodes =
        db_pool_query(server->readers, "SELECT name FROM nodes ORDER BY name", NULL, error);
    bool complete = nodes;
    while (nodes && rows_next(nodes)) {
        const char *name = rows_text(nodes, "name");
        g_auto(EngineNode) node = {0};
        engine_find_node(server->engine, name, &node);
        Errand errand = {actor, image, json_get_text(node.labels, HOST_LABEL)};
        if (!errand.host) {
            continue;
        }
        if (send_to_node(server, &errand, complete ? error : NULL)) {
            json_array_append_new(jobs, json_integer(errand.job));
        } else if (complete) {
            complete = fail_within(error, "the site has the image, but node %s will not: ", name);
        }
    }
    return complete;
}
