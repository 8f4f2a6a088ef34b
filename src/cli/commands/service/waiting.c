/* Waiting for a service to come up, to be updated, or to stop. */
#include "base/clock.h"
#include "cli/commands/service/verbs.h"
#include "cli/follow.h"
#include "cli/job.h"
#include "cli/pages.h"

enum {
    PAUSE_MS_MIN = 50,
    PAUSE_MS_MAX = 1000,
    /* After this, replicas that still wait for room are left to wait. */
    QUEUE_PATIENCE_MS = 5000,
    /* After this, a replica that is not ready may never be, so its symptom is told. */
    SYMPTOM_PATIENCE_MS = 10000,
    TAIL_LINES = 15,
};

typedef struct {
    Cli *cli;
    const char *name;
    int64_t revision, began_ms;
    int64_t queued_ms; /* Since when only replicas that wait for room are missing, or 0. */
    char *said;
    bool has_told_symptom;
    json_t *service;
} Vigil;

static void vigil_clear(Vigil *vigil)
{
    g_free(vigil->said);
    json_decref(vigil->service);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Vigil, vigil_clear)

/* This outlasts a restart of the server. */
static bool look_again(Vigil *vigil, GError **error)
{
    int64_t pause_ms = (clock_monotonic_ms() - vigil->began_ms) / 20;
    g_usleep(CLAMP(pause_ms, PAUSE_MS_MIN, PAUSE_MS_MAX) * 1000);
    g_autofree char *path = api_path("/services/%s", vigil->name);
    json_decref(vigil->service);
    vigil->service = api_poll(vigil->cli, path, 0, error);
    return vigil->service;
}

/* Returns how many wait for room. */
static int64_t tell_of_queued(Vigil *vigil)
{
    const json_t *replicas = json_object_get(vigil->service, "replicas");
    int64_t queued = 0;
    for (size_t i = 0; i < json_array_size(replicas); i++) {
        const json_t *replica = json_array_get(replicas, i);
        if (!job_is(replica, "pending") || queued++ > 0) {
            continue;
        }
        g_autofree char *line = g_strdup_printf(
            "Replica %" PRId64 " waits for room; \"berth why %" PRId64 "\" says more.",
            json_get_integer(replica, "job"), json_get_integer(replica, "job"));
        if (clock_monotonic_ms() - vigil->began_ms > 2000 && g_strcmp0(line, vigil->said) != 0) {
            say("%s", line);
            g_free(vigil->said);
            vigil->said = g_steal_pointer(&line);
        }
    }
    return queued;
}

static void tell_of_symptom(Vigil *vigil)
{
    const json_t *replicas = json_object_get(vigil->service, "replicas");
    bool is_due = clock_monotonic_ms() - vigil->began_ms > SYMPTOM_PATIENCE_MS;
    for (size_t i = 0; is_due && !vigil->has_told_symptom && i < json_array_size(replicas); i++) {
        const json_t *replica = json_array_get(replicas, i);
        if (job_is(replica, "starting") && json_has_value(replica, "started_at") &&
            json_has_value(replica, "reason")) {
            say("Replica %" PRId64 " is not ready yet: %s.", json_get_integer(replica, "job"),
                json_get_text(replica, "reason"));
            vigil->has_told_symptom = true;
        }
    }
}

static bool is_up(Vigil *vigil)
{
    const json_t *service = vigil->service;
    int64_t ready = json_get_integer(service, "ready"), queued = tell_of_queued(vigil);
    int64_t missing = json_get_integer(service, "wanted") - ready;
    if (json_get_integer(service, "settled_revision") != vigil->revision) {
        return false;
    }
    int64_t now_ms = clock_monotonic_ms();
    vigil->queued_ms = ready > 0 && queued >= missing ? vigil->queued_ms ?: now_ms : 0;
    return missing <= 0 || (vigil->queued_ms && now_ms - vigil->queued_ms > QUEUE_PATIENCE_MS);
}

/* The newest job or revision of ours that is over. */
static json_t *find_in(const Vigil *vigil, const char *list, const char *key, size_t limit)
{
    g_autofree char *path = api_path("/services/%s/%s", vigil->name, list);
    g_autoptr(json_t) items = pages_collect(vigil->cli, path, limit, NULL);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        if (json_get_integer(item, key) == vigil->revision &&
            (job_has_ended(item) || job_is(item, "stopping"))) {
            return json_incref(item);
        }
    }
    return NULL;
}

static void show_last_lines(const Vigil *vigil)
{
    g_autoptr(json_t) job = find_in(vigil, "jobs", "revision", 100);
    g_autoptr(GString) text = g_string_new("");
    if (!job ||
        !follow_read_tail(vigil->cli, job_id(job), json_get_integer(job, "attempt"), 0, TAIL_LINES,
                          text, NULL) ||
        text->len == 0) {
        return;
    }
    say("The last lines of replica %" PRId64 ":", job_id(job));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text->str), "\n", -1);
    for (char **line = lines; *line; line++) {
        say("  %s", *line);
    }
}

static bool check_hope(const Vigil *vigil, GError **error)
{
    const json_t *service = vigil->service;
    int64_t revision = json_get_integer(service, "revision");
    const char *reason = json_get_text(service, "reason");
    if (revision > vigil->revision) {
        return fail(error, ERROR_CONFLICT, "the service %s has been changed again meanwhile",
                    vigil->name);
    }
    if (revision < vigil->revision) {
        g_autoptr(json_t) failed = find_in(vigil, "revisions", "number", 10);
        show_last_lines(vigil);
        return fail(error, ERROR_CONFLICT,
                    "revision %" PRId64 " of %s failed, and revision %" PRId64
                    " goes on serving: %s",
                    vigil->revision, vigil->name, revision, json_get_text(failed, "reason") ?: "");
    }
    if (job_is(service, "stopping") || job_is(service, "stopped")) {
        return fail(error, ERROR_CONFLICT, "the service %s was %s", vigil->name, reason);
    }
    if (reason) {
        show_last_lines(vigil);
        return fail(error, ERROR_CONFLICT,
                    "the service %s is not ready: %s. Berth keeps trying; see \"berth service "
                    "logs\", \"set\" and \"rm\"",
                    vigil->name, reason);
    }
    return true;
}

bool service_conclude(Cli *cli, const char *name, const json_t *service, GError **error)
{
    g_auto(Vigil) vigil = {cli, name, json_get_integer(service, "revision"), clock_monotonic_ms(),
                           .service = json_deep_copy(service)};
    bool waits = !arguments_have(cli->arguments, "detach") && !job_is(service, "stopped") &&
                 !job_is(service, "stopping");
    while (waits && !is_up(&vigil)) {
        if (!look_again(&vigil, error) || !check_hope(&vigil, error)) {
            return false;
        }
        tell_of_symptom(&vigil);
    }
    int64_t wanted = json_get_integer(vigil.service, "wanted");
    g_autofree char *count = g_strdup_printf("; ready replicas: %" PRId64 " of %" PRId64,
                                             json_get_integer(vigil.service, "ready"), wanted);
    say("Service %s is %s at %s, with revision %" PRId64 "%s.", name,
        json_get_text(vigil.service, "state"), json_get_text(vigil.service, "url") ?: "no address",
        vigil.revision, wanted > 0 ? count : "");
    return true;
}

bool service_await_stop(Cli *cli, const char *name, GError **error)
{
    g_auto(Vigil) vigil = {cli, name, .began_ms = clock_monotonic_ms()};
    while (look_again(&vigil, error)) {
        if (!job_is(vigil.service, "stopping")) {
            return true;
        }
    }
    return false;
}
