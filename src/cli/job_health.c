#include "cli/job_health.h"

#include "base/units.h"
#include "cli/job.h"
#include "cli/output.h"
#include "cli/table.h"

static json_t *fetch(Cli *cli, const json_t *job, const char *part)
{
    g_autofree char *of_job = api_path("/jobs/%" PRId64, job_id(job));
    g_autofree char *path = g_strconcat(of_job, part, NULL);
    return api_get(cli, path, NULL);
}

void job_fetch_health(Cli *cli, json_t *job)
{
    g_autoptr(json_t) page = fetch(cli, job, "/findings?all=true") ?: fetch(cli, job, "/findings");
    json_object_set_new(job, "findings",
                        json_incref(json_object_get(page, "items")) ?: json_array());
    json_object_set_new(job, "goodput", fetch(cli, job, "/goodput") ?: json_null());
}

static void print_line(const char *label, const char *text)
{
    fputs(label, stdout);
    print_clean(text);
}

static void print_diagnosis(const json_t *finding)
{
    g_autofree char *title = g_strdup_printf(
        "Attempt %" PRId64 ", %s%s: %s", json_get_integer(finding, "attempt"),
        json_get_text(finding, "kind"), json_has_value(finding, "passed_at") ? " (passed)" : "",
        json_get_text(finding, "message"));
    print_clean(title);
    g_auto(GStrv) evidence = json_to_strv(json_object_get(finding, "evidence"));
    for (char **line = evidence; *line; line++) {
        print_line(line == evidence ? "  Evidence: " : "            ", *line);
    }
    print_line("  Remedy:   ", json_get_text(finding, "remedy"));
    putchar('\n');
}

void job_print_findings(const json_t *job)
{
    const json_t *findings = json_object_get(job, "findings");
    g_autoptr(json_t) advice = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (json_get_text(finding, "remedy")) {
            print_diagnosis(finding);
        } else {
            json_array_append(advice, finding);
        }
    }
    if (json_array_size(advice) > 0) {
        table_print(COLUMNS({"finding", "message"}), advice, true);
        putchar('\n');
    }
}

void cell_job_goodput(GString *cell, const json_t *job, const char *key)
{
    static const char *const parts[][2] = {
        {"training", "training"},
        {"queued", "queued"},
        {"restarting", "starting and stopping"},
        {"repeated", "repeated"},
        {"debugging", "kept alive"},
    };
    const json_t *goodput = json_object_get(job, key);
    if (!json_has_value(goodput, "ratio") ||
        (!json_has_value(job, "started_at") && json_get_integer(job, "attempt") == 1)) {
        return;
    }
    const char *joint = ": ";
    g_string_append_printf(cell, "%.1f%%", (double)json_get_milli(goodput, "ratio") / 10);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        int64_t seconds =
            (json_get_milli(json_object_get(goodput, "seconds"), parts[i][0]) + 500) / 1000;
        g_autofree char *length = duration_format(seconds);
        if (seconds) {
            g_string_append_printf(cell, "%s%s %s", joint, length, parts[i][1]);
            joint = ", ";
        }
    }
}
