#include "cli/slurm/refusal.h"

#include "base/error.h"
#include "cli/blame.h"

#define NO_SUCH_NODES "Requested node configuration is not available"

/* By the key of the spec that the server blames. */
static const char *const phrases[][2] = {
    {"pool", "Invalid partition name specified"},
    {"group", "Invalid account or account/partition combination specified"},
    {"priority", "Invalid qos specification"},
    {"time", "Requested time limit is invalid (missing or exceeds some limit)"},
    {"workers", "Node count specification invalid"},
    {"dependency", "Job dependency problem"},
    {"constraint", "Invalid feature specification"},
    {"memory", NO_SUCH_NODES},
    {"cpus", NO_SUCH_NODES},
    {"gpus", NO_SUCH_NODES},
    {"gpu_model", NO_SUCH_NODES},
    {"disk", NO_SUCH_NODES},
    {"label", NO_SUCH_NODES},
};

void refusal_translate(GError *error, bool is_batch)
{
    /* Berth's own flags would be no remedy here. */
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:([a-z_]+): )?(.*?)(?:; the largest that could is .*)?\\z",
                             blame_skip_line(error->message), G_REGEX_DOTALL, 0);
    if (g_strv_length(parts) < 3) {
        return;
    }
    const char *phrase = error_code(error) == ERROR_THROTTLED
                             ? "Job violates accounting/QOS policy (job submit limit, user's size "
                               "and/or time limits)"
                             : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        phrase = g_str_equal(parts[1], phrases[i][0]) ? phrases[i][1] : phrase;
    }
    const char *failure = is_batch ? "Batch job submission failed" : "Unable to allocate resources";
    g_free(error->message);
    error->message = phrase ? g_strdup_printf("%s\n%s%s: %s", parts[2],
                                              g_str_equal(parts[1], "memory")
                                                  ? "Memory specification can not be satisfied\n"
                                                  : "",
                                              failure, phrase)
                            : g_strdup_printf("%s: %s", failure, parts[2]);
}
