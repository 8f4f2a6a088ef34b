#include "engine/kube/checks.h"

#include "base/order.h"
#include "base/units.h"
#include "engine/findings.h"
#include "engine/kube/leases.h"
#include "kube/names.h"
#include "kube/object.h"

#include <string.h>

enum {
    MINOR_VERSION_MIN = 28, /* As in the chart. */
    NAMES_SHOWN_MAX = 5,
};

typedef struct {
    Cluster *cluster;
    const ClusterOptions *options;
    json_t *findings;
} Inspection;

/* A NULL `remedy` means that all is well. */
G_GNUC_PRINTF(5, 6)
static void note(const Inspection *inspection, const char *name, bool is_grave, const char *remedy,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const ClusterOptions *options = inspection->options;
    g_autofree char *detail = options->site->clusters->len > 1
                                  ? g_strconcat(options->name, ": ", text, NULL)
                                  : g_strdup(text);
    if (!remedy) {
        findings_ok(inspection->findings, name, detail);
    } else {
        (is_grave ? findings_fail : findings_warn)(inspection->findings, name, detail, remedy);
    }
}

static bool check_connection(const Inspection *inspection)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) version =
        kube_send(inspection->cluster->client, "GET", "/version", NULL, &error);
    g_autofree char *trouble = cluster_trouble(inspection->cluster);
    if (error || trouble) {
        note(inspection, "Kubernetes", true,
             "see that the API server runs and that the chart is installed; jobs that run go on",
             "%s", error ? error->message : trouble);
        return version;
    }
    bool old = g_ascii_strtoll(json_get_text(version, "minor") ?: "", NULL, 10) < MINOR_VERSION_MIN;
    note(inspection, "Kubernetes", false, old ? "upgrade it to 1.28 or later" : NULL,
         "%s, in namespace %s", json_get_text(version, "gitVersion") ?: "unknown",
         inspection->options->namespace);
    return true;
}

typedef struct {
    const char *verb, *group, *resource, *subresource, *name;
    bool everywhere;
    const char *namespace; /* If it is not our own. */
} Right;

static bool has_right(const Inspection *inspection, const Right *right)
{
    g_autoptr(json_t) question =
        json_pack("{ss ss s{s{ss ss ss ss* ss* ss*}}}", "apiVersion", "authorization.k8s.io/v1",
                  "kind", "SelfSubjectAccessReview", "spec", "resourceAttributes", "verb",
                  right->verb, "group", right->group, "resource", right->resource, "subresource",
                  right->subresource, "name", right->name, "namespace",
                  right->everywhere ? NULL : (right->namespace ?: inspection->options->namespace));
    g_autoptr(json_t) answer =
        kube_send(inspection->cluster->client, "POST",
                  "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", question, NULL);
    return json_is_true(kube_get(answer, "status.allowed"));
}

static void check_rights(const Inspection *inspection)
{
    static const Right needed[] = {
        {"watch", "", "nodes", .everywhere = true},
        {"watch", "", "pods", .everywhere = true},
        {"create", "authentication.k8s.io", "tokenreviews", .everywhere = true},
        {"create", "", "pods"},
        {"delete", "", "pods"},
        {"get", "", "pods", "log"},
        {"list", "", "events"},
        {"create", "networking.k8s.io", "networkpolicies"},
        {"update", "", "configmaps", NULL, SIGNPOST_NAME},
    };
    g_autoptr(GString) lacking = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        const Right *right = &needed[i];
        if (!has_right(inspection, right)) {
            g_string_append_printf(lacking, "%s%s %s%s%s", lacking->len ? ", " : "", right->verb,
                                   right->resource, right->subresource ? "/" : "",
                                   right->subresource ?: "");
        }
    }
    note(inspection, "permissions", true, lacking->len ? "run \"helm upgrade\" again" : NULL,
         "the server %s%s", lacking->len ? "may not " : "has all that it needs", lacking->str);
}

static void check_leases(const Inspection *inspection)
{
    const Right right = {"watch", "coordination.k8s.io", "leases", .namespace = LEASES_NAMESPACE};
    bool may = has_right(inspection, &right);
    note(inspection, "lost nodes", false, may ? NULL : "run \"helm upgrade\" again",
         may ? "they are noticed by their Leases, within seconds"
             : "the server may not watch Leases, so it takes a minute to notice one");
}

/* Has a worker's pod judged by every admission rule, without making it. */
static void check_admission(const Inspection *inspection)
{
    const ContainerSpec spec = {
        .hostname = "trial",
        .argv = (char *[]){"true", NULL},
        .uid = 65534,
        .gid = 65534,
        .cpu_milli = 100,
        .memory_bytes = 64 * MIB,
        .mounts = &(ContainerMount){"/var/lib/berth", "/.berth", true},
        .mount_count = 1,
    };
    const PodPlace place = {inspection->options, "trial", &(NodeTraits){0}, "localhost/trial"};
    g_autoptr(json_t) pod = manifest_of_worker(&place, &spec);
    g_autofree char *path = cluster_path(inspection->options, "pods?dryRun=All");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) made = kube_send(inspection->cluster->client, "POST", path, pod, &error);
    note(inspection, "admission", true,
         made ? NULL
              : "workers mount host paths, so label the namespace "
                "pod-security.kubernetes.io/enforce=privileged, and exempt it from like rules",
         "%s", made ? "workers' pods are accepted" : error->message);
}

static void check_network_policy(const Inspection *inspection)
{
    g_autofree char *path =
        g_strconcat("/apis/networking.k8s.io/v1/namespaces/", inspection->options->namespace,
                    "/networkpolicies/berth-workers", NULL);
    g_autoptr(json_t) policy = kube_send(inspection->cluster->client, "GET", path, NULL, NULL);
    note(inspection, "network policy", false, policy ? NULL : "run \"helm upgrade\" again",
         policy ? "it is in place, and agents filter each worker as well"
                : "berth-workers is missing, so only the agents filter each worker");
}

static void check_agentless(const Inspection *inspection, GPtrArray *names)
{
    g_ptr_array_sort(names, by_text);
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < MIN(names->len, NAMES_SHOWN_MAX); i++) {
        g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
    }
    if (names->len > NAMES_SHOWN_MAX) {
        g_string_append_printf(list, " and %u more", names->len - NAMES_SHOWN_MAX);
    }
    note(inspection, "unused nodes", false,
         "if they are meant for Berth, see the agent's node selector and tolerations in the chart",
         "no agent runs on %s, so their cards are not used", list->str);
}

static void check_nodes(const Inspection *inspection)
{
    g_auto(CensusSummary) summary = census_summary(inspection->cluster->census);
    g_autofree char *url = cluster_server_url(inspection->cluster);
    g_autofree char *look = g_strdup_printf("see \"kubectl -n %s describe daemonset berth-agent\"",
                                            inspection->options->namespace);
    note(inspection, "agents", true, summary.agents ? NULL : look,
         "they run on %d of %d nodes, and dial %s", summary.agents, summary.nodes,
         url ?: "nothing");
    if (summary.agentless->len > 0) {
        check_agentless(inspection, summary.agentless);
    }
    if (summary.agents && !summary.gpus) {
        note(inspection, "GPUs", false,
             "install the vendor's device plugin, or add its resource to \"accelerators\"",
             "no node offers a kind of card that Berth knows");
    }
}

void checks_run(Cluster *cluster, json_t *findings)
{
    const Inspection inspection = {cluster, cluster->options, findings};
    if (check_connection(&inspection)) {
        check_rights(&inspection);
        check_leases(&inspection);
        check_admission(&inspection);
        check_network_policy(&inspection);
        check_nodes(&inspection);
    }
}
