#include "cli/commands/all.h"
#include "cli/follow.h"

#include <unistd.h>

static int64_t chosen_worker(const Cli *cli)
{
    return arguments_number(cli->arguments, "worker", 0);
}

static char *log_path(const Cli *cli, int64_t id, int64_t attempt)
{
    return api_path("/jobs/%" PRId64 "/log?attempt=%" PRId64 "&worker=%" PRId64, id, attempt,
                    chosen_worker(cli));
}

/* Prints all of an attempt's output as it arrives, since there may be much. */
static bool print_whole(Cli *cli, int64_t id, int64_t attempt, GError **error)
{
    g_autofree char *path = log_path(cli, id, attempt);
    const HttpCall call = {"GET", path, .download = &(HttpStream){.fd = STDOUT_FILENO}};
    g_autoptr(HttpResponse) response = api_send(cli, &call, error);
    return response != NULL;
}

static bool read_log(Cli *cli, int64_t id, int64_t attempt, GString *text, GError **error)
{
    int64_t lines = arguments_number(cli->arguments, "tail", -1);
    if (lines >= 0) {
        return follow_read_tail(cli, id, attempt, chosen_worker(cli), lines, text, error);
    }
    g_autofree char *path = log_path(cli, id, attempt);
    g_autoptr(HttpResponse) response = api_send(cli, &(HttpCall){"GET", path}, error);
    if (response) {
        g_string_append_len(text, response->body->str, (gssize)response->body->len);
    }
    return response != NULL;
}

static bool print_as_json(Cli *cli, int64_t id, int64_t first, int64_t last, GError **error)
{
    g_autoptr(json_t) attempts = json_array();
    for (int64_t attempt = first; attempt <= last; attempt++) {
        g_autoptr(GString) text = g_string_new("");
        if (!read_log(cli, id, attempt, text, error)) {
            return false;
        }
        g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
        json_array_append_new(
            attempts, json_pack("{sI ss}", "attempt", (json_int_t)attempt, "output", valid));
    }
    print_json(attempts);
    return true;
}

static bool print_as_text(Cli *cli, int64_t id, int64_t first, int64_t last, GError **error)
{
    if (arguments_have(cli->arguments, "tail")) {
        g_autoptr(GString) text = g_string_new("");
        return read_log(cli, id, last, text, error) &&
               print_bytes(STDOUT_FILENO, text->str, text->len, error);
    }
    for (int64_t attempt = first; attempt <= last; attempt++) {
        if (first < last) {
            say("Job %" PRId64 ", attempt %" PRId64 ":", id, attempt);
        }
        if (!print_whole(cli, id, attempt, error)) {
            return false;
        }
    }
    return true;
}

static bool logs(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    g_autoptr(json_t) job = arguments_exclude(arguments, "follow", "json", error)
                                ? job_get(cli, arguments_operand(arguments, 0), error)
                                : NULL;
    if (!job) {
        return false;
    }
    int64_t latest = json_get_integer(job, "attempt");
    int64_t last = arguments_number(arguments, "attempt", latest);
    if (last < 1 || last > latest) {
        return fail(error, ERROR_NOT_FOUND,
                    "job %" PRId64 " has no attempt %" PRId64 "; its latest is %" PRId64,
                    job_id(job), last, latest);
    }
    bool one_attempt = arguments_have(arguments, "attempt");
    int64_t first = one_attempt || arguments_have(arguments, "tail") ? last : 1;
    if (arguments_have(arguments, "json")) {
        return print_as_json(cli, job_id(job), first, last, error);
    }
    if (!arguments_have(arguments, "follow")) {
        return print_as_text(cli, job_id(job), first, last, error);
    }
    const FollowStart start = {first, arguments_number(arguments, "tail", -1), one_attempt,
                               chosen_worker(cli)};
    if (!follow_job(cli, &job, start, error)) {
        return false;
    }
    if (json_get_integer(job, "attempt") == last || !one_attempt) {
        job_conclude(job);
    }
    return true;
}

const Command logs_command = {
    .name = "logs",
    .summary = "Print a job's output",
    .operands = "JOB",
    .description = "Prints every attempt in order, stdout and stderr together. With -f it returns "
                   "once the job has ended; \"berth wait\" gives the exit code.",
    .synonyms = "tail attach output",
    .flags = FLAGS({"follow", NULL, "Keep printing, through retries and lost connections", 'f'},
                   {"attempt", "N", "Only this attempt"},
                   {"worker", "N", "Of this worker, instead of worker 0"},
                   {"tail", "N", "Only the last N lines of the latest attempt", 'n'}, JSON_FLAG),
    .examples = EXAMPLES({"Join a running job", "berth logs -f --tail 20 12"},
                         {"How the first attempt went", "berth logs --attempt 1 12"}),
    .run = logs,
};
