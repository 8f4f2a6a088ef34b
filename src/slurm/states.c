#include "slurm/states.h"

#include "base/error.h"

typedef struct {
    const char *name, *code;
    bool final;
} State;

static const State states[] = {
    {"PENDING", "PD"},
    {"RUNNING", "R"},
    {"SUSPENDED", "S"},
    {"COMPLETED", "CD", true},
    {"CANCELLED", "CA", true},
    {"FAILED", "F", true},
    {"TIMEOUT", "TO", true},
    {"NODE_FAIL", "NF", true},
    {"PREEMPTED", "PR", true},
    {"BOOT_FAIL", "BF", true},
    {"DEADLINE", "DL", true},
    {"OUT_OF_MEMORY", "OOM", true},
    {"COMPLETING", "CG"},
    {"CONFIGURING", "CF"},
    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"},
    {"REQUEUED", "RQ", true},
    {"REQUEUE_FED", "RF"},
    {"REQUEUE_HOLD", "RH"},
    {"REVOKED", "RV"},
    {"SIGNALING", "SI"},
    {"SPECIAL_EXIT", "SE"},
    {"STAGE_OUT", "SO"},
    {"STOPPED", "ST"},
    {0},
};

/* The empty entry if there is none. */
static const State *find(const char *word)
{
    const State *state = states;
    while (state->name && g_ascii_strcasecmp(word, state->name) != 0 &&
           g_ascii_strcasecmp(word, state->code) != 0) {
        state++;
    }
    return state;
}

/* The long name for a long or a short one in any case, such as "PENDING" for "pd"; or NULL. */
static const char *slurm_state_find(const char *word)
{
    return find(word)->name;
}

const char *slurm_state_code(const char *name)
{
    return find(name)->code ?: "?";
}

bool slurm_state_is_final(const char *name)
{
    return find(name)->final;
}

static void refuse(const char *word, GError **error)
{
    g_autoptr(GString) names = g_string_new("");
    for (const State *state = states; state->name; state++) {
        g_string_append_printf(names, "%s%s", names->len ? "," : "", state->name);
    }
    error_set(error, ERROR_INVALID,
              "Invalid job state specified: %.60s\nValid job states include: %s", word, names->str);
}

GStrv slurm_states_parse(const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        if (g_ascii_strcasecmp(*word, "all") == 0) {
            return g_new0(char *, 1);
        }
        if (!slurm_state_find(*word)) {
            refuse(*word, error);
            return NULL;
        }
        g_strv_builder_add(names, slurm_state_find(*word));
    }
    return g_strv_builder_end(names);
}
