#include "cli/commands/all.h"
#include "cli/follow.h"

#include <unistd.h>

typedef struct {
    Cli *cli;
    LinesQuery query; /* Its attempt is the first to be shown. */
    int64_t last_attempt;
    bool found; /* Whether a search has. */
} Reading;

static char *log_path(const LinesQuery *query)
{
    return api_path("/jobs/%" PRId64 "/log?attempt=%" PRId64 "&worker=%" PRId64, query->job,
                    query->attempt, query->worker);
}

static bool is_by_lines(const LinesQuery *query)
{
    return query->worker == ALL_WORKERS || query->search;
}

static bool read_attempt(Reading *reading, const LinesQuery *query, GString *text, GError **error)
{
    if (is_by_lines(query)) {
        return lines_read(reading->cli, query, text, &reading->found, error);
    }
    if (query->tail_lines >= 0) {
        return follow_read_tail(reading->cli, query->job, query->attempt, query->worker,
                                query->tail_lines, text, error);
    }
    g_autofree char *path = log_path(query);
    g_autoptr(HttpResponse) response = api_send(reading->cli, &(HttpCall){"GET", path}, error);
    if (response) {
        g_string_append_len(text, response->body->str, (gssize)response->body->len);
    }
    return response != NULL;
}

/* Prints the output as it arrives, since there may be much. */
static bool print_attempt(Reading *reading, const LinesQuery *query, GError **error)
{
    if (is_by_lines(query)) {
        bool any = false;
        bool printed = lines_read(reading->cli, query, NULL, &any, error);
        reading->found |= any;
        return printed;
    }
    if (query->tail_lines >= 0) {
        g_autoptr(GString) text = g_string_new("");
        return read_attempt(reading, query, text, error) &&
               print_bytes(STDOUT_FILENO, text->str, text->len, error);
    }
    g_autofree char *path = log_path(query);
    const HttpCall call = {"GET", path, .download = &(HttpStream){.fd = STDOUT_FILENO}};
    g_autoptr(HttpResponse) response = api_send(reading->cli, &call, error);
    return response != NULL;
}

/* For a log that is otherwise read byte for byte, which tells no times. */
static bool read_parts(Reading *reading, const LinesQuery *query, GError **error)
{
    g_autoptr(GString) unused = g_string_new("");
    return lines_read(reading->cli, query, unused, &reading->found, error);
}

static bool print_as_json(Reading *reading, GError **error)
{
    g_autoptr(json_t) attempts = json_array();
    for (LinesQuery query = reading->query; query.attempt <= reading->last_attempt;
         query.attempt++) {
        g_autoptr(GString) text = g_string_new("");
        g_autoptr(json_t) parts = json_array();
        query.parts = parts;
        if (!read_attempt(reading, &query, text, error) ||
            (!is_by_lines(&query) && !read_parts(reading, &query, error))) {
            return false;
        }
        g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
        json_array_append_new(attempts,
                              json_pack("{sI ss sO}", "attempt", (json_int_t)query.attempt,
                                        "output", valid, "parts", parts));
    }
    print_json(attempts);
    return true;
}

static bool print_as_text(Reading *reading, GError **error)
{
    for (LinesQuery query = reading->query; query.attempt <= reading->last_attempt;
         query.attempt++) {
        g_autofree char *heading =
            reading->query.attempt < reading->last_attempt
                ? g_strdup_printf("Job %" PRId64 ", attempt %" PRId64 ":", query.job, query.attempt)
                : NULL;
        query.heading = query.search ? heading : NULL;
        if (heading && !query.search) {
            say("%s", heading);
        }
        if (!print_attempt(reading, &query, error)) {
            return false;
        }
    }
    return true;
}

static bool follow(const Reading *reading, json_t **job, GError **error)
{
    const LinesQuery *query = &reading->query;
    bool one_attempt = arguments_have(reading->cli->arguments, "attempt");
    const FollowStart start = {query->attempt, query->tail_lines, one_attempt, query->worker,
                               query->search};
    if (!follow_job(reading->cli, job, start, error)) {
        return false;
    }
    if (json_get_integer(*job, "attempt") == reading->last_attempt || !one_attempt) {
        job_conclude(*job);
    }
    return true;
}

static bool check_flags(const Arguments *arguments, GError **error)
{
    const char *pattern = arguments_value(arguments, "grep");
    if (pattern && !g_utf8_validate(pattern, -1, NULL)) {
        return fail_usage(error, "--grep: the pattern is not UTF-8 text");
    }
    for (guint i = 0; !pattern && i < arguments->flags->len; i++) {
        const Flag *flag = g_array_index(arguments->flags, GivenFlag, i).flag;
        if (flag->key) {
            return fail_usage(error, "--%s goes with --grep PATTERN", flag->name);
        }
    }
    return arguments_exclude(arguments, "follow", "json", error);
}

static bool choose_attempts(Reading *reading, const json_t *job, GError **error)
{
    const Arguments *arguments = reading->cli->arguments;
    int64_t latest = json_get_integer(job, "attempt");
    int64_t last = arguments_number(arguments, "attempt", latest);
    if (last < 1 || last > latest) {
        return fail(error, ERROR_NOT_FOUND,
                    "job %" PRId64 " has no attempt %" PRId64 "; its latest is %" PRId64,
                    job_id(job), last, latest);
    }
    bool only_one = arguments_have(arguments, "attempt") || arguments_have(arguments, "tail");
    reading->query.attempt = only_one ? last : 1;
    reading->last_attempt = last;
    return true;
}

static bool logs(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autoptr(json_t) job =
        check_flags(arguments, error) ? job_get(cli, arguments_operand(arguments, 0), error) : NULL;
    g_autoptr(json_t) search =
        job && arguments_have(arguments, "grep") ? arguments_to_json(arguments) : NULL;
    Reading reading = {.cli = cli};
    reading.query = (LinesQuery){
        .job = job_id(job),
        .worker = arguments_number(arguments, "worker", job_is_gang(job) ? ALL_WORKERS : 0),
        .tail_lines = arguments_number(arguments, "tail", -1),
        .search = search,
    };
    if (!job || !choose_attempts(&reading, job, error)) {
        return false;
    }
    if (arguments_have(arguments, "follow")) {
        return follow(&reading, &job, error);
    }
    if (!(arguments_have(arguments, "json") ? print_as_json : print_as_text)(&reading, error)) {
        return false;
    }
    cli->exit_code = search && !reading.found;
    return true;
}

const Command logs_command = {
    .name = "logs",
    .summary = "Print or search a job's output",
    .operands = "JOB",
    .description =
        "Prints every attempt in order, stdout and stderr together. The lines of several "
        "workers are merged, each after its rank. With -f it returns once the job has "
        "ended; \"berth wait\" gives the exit code. Without -f, a search that finds "
        "nothing exits with 1.",
    .synonyms = "tail attach output grep",
    .flags = FLAGS(
        {"follow", NULL, "Keep printing, through retries and lost connections", 'f'},
        {"attempt", "N", "Only this attempt"}, {"worker", "N", "Only this worker, byte for byte"},
        {"tail", "N", "Only the last N lines of the latest attempt", 'n'},
        {"grep", "PATTERN", "Only lines that match this regular expression", .key = "grep"},
        {"ignore-case", NULL, "With --grep, match either case", 'i', .key = "ignore_case"},
        {"fixed", NULL, "With --grep, the pattern is plain text", 'F', .key = "fixed"},
        {"invert", NULL, "With --grep, only lines that do not match", .key = "invert"}, JSON_FLAG),
    .examples =
        EXAMPLES({"Join a running job", "berth logs -f --tail 20 12"},
                 {"How the first attempt went", "berth logs --attempt 1 12"},
                 {"Search every worker and attempt", "berth logs -i --grep 'nan|error' 12"}),
    .run = logs,
};
