/* A quota has no name: it is known by its group or user, and its pool. */
#include "cli/commands/all.h"
#include "cli/pages.h"
#include "cli/resource.h"

static void cell_pool(GString *cell, const json_t *quota, const char *key)
{
    text_append_clean(cell, json_get_text(quota, key) ?: "(overall)");
}

static void cell_gpus(GString *cell, const json_t *quota, const char *key)
{
    cell_value(cell, json_object_get(quota, key), "gpus");
}

static void cell_amounts(GString *cell, const json_t *quota, const char *key)
{
    const json_t *amounts = json_object_get(quota, key);
    cell_value(cell, amounts, "gpus");
    g_string_append(cell, " GPUs, ");
    cell_value(cell, amounts, "cpus");
    g_string_append(cell, " CPUs, ");
    cell_size(cell, amounts, "memory_bytes");
}

static const Resource quotas = {
    "quota",
    "/quotas",
    COLUMNS({"of", NULL, cell_holder}, {"pool", "pool", cell_pool},
            {"used GPUs", "used", cell_gpus}, {"guaranteed GPUs", "guaranteed_gpus"},
            {"max GPUs", "max_gpus"}, {"max CPUs", "max_cpus"}, {"max memory", "max_memory"},
            {"running", "running"}, {"queued", "queued"}),
    COLUMNS({"group", "group"}, {"user", "user"}, {"pool", "pool", cell_pool},
            {"guaranteed GPUs", "guaranteed_gpus"}, {"guaranteed CPUs", "guaranteed_cpus"},
            {"guaranteed memory", "guaranteed_memory"}, {"max GPUs", "max_gpus"},
            {"max CPUs", "max_cpus"}, {"max memory", "max_memory"},
            {"max job GPUs", "max_job_gpus"}, {"max job CPUs", "max_job_cpus"},
            {"max job memory", "max_job_memory"}, {"max running", "max_running"},
            {"max queued", "max_queued"}, {"max environments", "max_environments"},
            {"used", "used", cell_amounts}, {"preemptible", "used_preemptible", cell_amounts},
            {"running", "running"}, {"queued", "queued"}, {"environments", "environments"}),
};

/* For messages: `group vision in pool train`. Fails unless the flags name one quota. */
static char *name_quota(const Arguments *arguments, GError **error)
{
    if (arguments_have(arguments, "group") == arguments_have(arguments, "user")) {
        g_set_error(error, USAGE_ERROR, 0, "give either --group or --user");
        return NULL;
    }
    const char *kind = arguments_have(arguments, "group") ? "group" : "user";
    const char *pool = arguments_value(arguments, "pool");
    return g_strconcat(kind, " ", arguments_value(arguments, kind), pool ? " in pool " : NULL, pool,
                       NULL);
}

static bool set(Cli *cli, GError **error)
{
    g_autofree char *name = name_quota(cli->arguments, error);
    g_autoptr(json_t) body = name ? resource_read_changes(cli->arguments, error) : NULL;
    if (!body) {
        return false;
    }
    if (json_object_size(body) == 1U + arguments_have(cli->arguments, "pool")) {
        return fail_usage(error, "nothing to change; give a guarantee or a limit");
    }
    if (!api_change(cli, "PATCH", quotas.path, body, error)) {
        return false;
    }
    say("Set the quota of %s.", name);
    return true;
}

static bool show(Cli *cli, GError **error)
{
    g_autofree char *name = name_quota(cli->arguments, error);
    g_autofree char *path = resource_query(cli);
    g_autoptr(json_t) found = name ? pages_collect(cli, path, 0, error) : NULL;
    if (!found) {
        return false;
    }
    /* With no pool, the listing has those of every pool too. */
    for (size_t i = 0; i < json_array_size(found); i++) {
        const json_t *quota = json_array_get(found, i);
        if (g_strcmp0(json_get_text(quota, "pool"), arguments_value(cli->arguments, "pool")) == 0) {
            resource_print(cli, quota);
            return true;
        }
    }
    return fail(error, ERROR_NOT_FOUND, "there is no quota of %s; see \"berth quota ls\"", name);
}

static bool remove_quota(Cli *cli, GError **error)
{
    g_autofree char *name = name_quota(cli->arguments, error);
    g_autofree char *path = resource_query(cli);
    if (!name || !api_change(cli, "DELETE", path, NULL, error)) {
        return false;
    }
    say("Removed the quota of %s.", name);
    return true;
}

/* clang-format off */
#define WHOSE_FLAGS \
    {"group", "GROUP", "Of this group, with the groups within it", .key = "group"}, \
    {"user", "USER", "Of this user", .key = "user"}, \
    {"pool", "POOL", "In this pool", .key = "pool"}
/* clang-format on */

static const Command set_verb = {
    .name = "set",
    .summary = "Make or change a quota",
    .description = "For administrators. With no --pool, it counts all pools together. A guarantee "
                   "that lies idle is lent to preemptible jobs, and taken back when it is needed.",
    .synonyms = "create add update",
    .flags = FLAGS(
        WHOSE_FLAGS, {"guaranteed-gpus", "COUNT", "GPUs kept for it", .key = "guaranteed_gpus"},
        {"guaranteed-cpus", "COUNT", "CPU cores kept for it", .key = "guaranteed_cpus"},
        {"guaranteed-memory", "SIZE", "Memory kept for it", .key = "guaranteed_memory"},
        {"max-gpus", "COUNT", "The most GPUs at once", .key = "max_gpus"},
        {"max-cpus", "COUNT", "The most CPU cores at once", .key = "max_cpus"},
        {"max-memory", "SIZE", "The most memory at once", .key = "max_memory"},
        {"max-job-gpus", "COUNT", "The most GPUs in one request", .key = "max_job_gpus"},
        {"max-job-cpus", "COUNT", "The most CPU cores in one request", .key = "max_job_cpus"},
        {"max-job-memory", "SIZE", "The most memory in one request", .key = "max_job_memory"},
        {"max-running", "N", "The most running jobs", .key = "max_running"},
        {"max-queued", "N", "The most pending jobs", .key = "max_queued"},
        {"max-environments", "N", "The most environments", .key = "max_environments"}, UNSET_FLAG),
    .examples = EXAMPLES({"A team's share, and its ceiling",
                          "berth quota set --group vision --guaranteed-gpus 4 --max-gpus 6"},
                         {"Lift the ceiling", "berth quota set --group vision --unset max-gpus"}),
    .run = set,
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List the quotas that bind you, and what is in use",
    .description = "Administrators see all.",
    .synonyms = "list",
    .flags = FLAGS(WHOSE_FLAGS, JSON_FLAG),
    .examples = EXAMPLES({"How much is left?", "berth quota ls"}),
    .run = resource_list,
    .resource = &quotas,
};

static const Command show_verb = {
    .name = "show",
    .summary = "Show all of one quota",
    .description = "With no --pool, the overall one.",
    .synonyms = "get describe inspect",
    .flags = FLAGS(WHOSE_FLAGS, JSON_FLAG),
    .examples = EXAMPLES({"A team's, in one pool", "berth quota show --group vision --pool dev"}),
    .run = show,
    .resource = &quotas,
};

static const Command rm_verb = {
    .name = "rm",
    .summary = "Remove a quota",
    .description = "For administrators. With no --pool, the overall one.",
    .synonyms = "remove delete",
    .flags = FLAGS(WHOSE_FLAGS),
    .examples = EXAMPLES({"Remove a user's", "berth quota rm --user ada"}),
    .run = remove_quota,
    .resource = &quotas,
};

const Command quota_command = {
    .name = "quota",
    .summary = "Manage the guarantees and limits of groups and users",
    .verbs = VERBS(&set_verb, &ls_verb, &show_verb, &rm_verb),
};
