#include "cli/explanation.h"

#include "base/clock.h"
#include "cli/cells.h"
#include "cli/local_time.h"
#include "cli/output.h"

#include <inttypes.h>

/* As " (jobs 198, 204)". */
static void append_holders(GString *text, const json_t *holders)
{
    size_t count = json_array_size(holders);
    for (size_t i = 0; i < count; i++) {
        g_string_append(text, i ? ", " : count > 1 ? " (jobs " : " (job ");
        cell_value(text, json_array_get(holders, i), "id");
    }
    g_string_append(text, count ? ")" : "");
}

/* As in "waits for job 12 to end". */
static bool names_its_holder(const char *reason, const json_t *holders)
{
    g_autofree char *name = g_strdup_printf("\\bjob %" PRId64 "\\b",
                                            json_get_integer(json_array_get(holders, 0), "id"));
    return reason && json_array_size(holders) == 1 && g_regex_match_simple(name, reason, 0, 0);
}

static void append_reason(GString *text, const json_t *explanation)
{
    int64_t job = json_get_integer(explanation, "job");
    if (job) {
        g_string_append_printf(text, "Job %" PRId64 " ", job);
    } else {
        g_string_append(text, "Submitted now, this job ");
    }
    cell_value(text, explanation, "reason");
    const json_t *holders = json_object_get(explanation, "holders");
    if (!names_its_holder(json_get_text(explanation, "reason"), holders)) {
        append_holders(text, holders);
    }
    g_string_append(text, ".\n");
}

static void append_expected_start(GString *text, const json_t *explanation)
{
    const char *at = json_get_text(explanation, "expected_start_at");
    int64_t at_ms = 0, after = json_get_integer(explanation, "expected_after");
    if (!at || !clock_parse(at, &at_ms)) {
        g_string_append(text, "Expected start: unknown.\n");
        return;
    }
    g_autofree char *local = local_time_format(at_ms, clock_now_ms());
    g_string_append_printf(text, "Expected start: about %s", local);
    if (after) {
        g_string_append_printf(text, ", when job %" PRId64 " reaches its time limit", after);
    }
    g_string_append(text, ".\n");
}

static void append_remedies(GString *text, const json_t *explanation)
{
    g_auto(GStrv) remedies = json_to_strv(json_object_get(explanation, "remedies"));
    for (char **remedy = remedies; *remedy; remedy++) {
        g_string_append(text, remedy == remedies ? "It would start now with " : ", or with ");
        text_append_clean(text, *remedy);
    }
    g_string_append(text, *remedies ? ".\n" : "");
}

void explanation_print(const json_t *explanation)
{
    g_autoptr(GString) text = g_string_new("");
    if (json_get_text(explanation, "fitted")) {
        g_string_append(text, "--fit shrinks the request to ");
        cell_value(text, explanation, "fitted");
        g_string_append(text, ".\n");
    }
    append_reason(text, explanation);
    if (g_strcmp0(json_get_text(explanation, "state"), "pending") == 0 &&
        !json_get_bool(explanation, "starts_now")) {
        append_expected_start(text, explanation);
        append_remedies(text, explanation);
    }
    fputs(text->str, stdout);
}
