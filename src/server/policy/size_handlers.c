/* A size is a few of a job's keys under a name. */
#include "server/policy/handlers.h"
#include "server/policy/named.h"
#include "spec/job_spec.h"

static JobSpec *read_size(const Document *rule, GError **error)
{
    static const char *const keys[] = {"gpus",   "gpu_memory", "gpu_model", "cpus",
                                       "memory", "disk",       NULL};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (rule->root, key, value) {
        if (!g_strv_contains(keys, key)) {
            g_autofree char *known = g_strjoinv(", ", (char **)keys);
            error_set(error, ERROR_INVALID, "unknown key; the keys are name, %s", known);
            fields_blame(rule, key, error);
            return NULL;
        }
    }
    g_autoptr(JobSpec) size = job_spec_new();
    return job_spec_apply(size, rule, error) ? g_steal_pointer(&size) : NULL;
}

static bool check_size(const Document *rule, GError **error)
{
    g_autoptr(JobSpec) size = read_size(rule, error);
    return size;
}

static json_t *show_size(Server *server G_GNUC_UNUSED, const char *name, json_t *rule,
                         GError **error)
{
    g_autoptr(JobSpec) size = read_size(&(Document){.root = rule}, error);
    if (!size) {
        return NULL;
    }
    size->name = g_strdup(name);
    return job_spec_to_json(size);
}

static const Named sizes = {&rules_of_sizes, check_size, show_size};
NAMED_HANDLERS(sizes, size, sizes)
