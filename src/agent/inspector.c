#include "agent/inspector.h"

#include "base/error.h"
#include "base/units.h"
#include "os/spawn.h"

#include <math.h>
#include <string.h>

enum {
    INTERVAL_S = 30,
    /* Something that is wrong is looked at more often, since somebody may be mending it. */
    TROUBLED_INTERVAL_S = 5,
    COMMAND_TIMEOUT_MS = 30000,
    CARDS_MAX = 256,
    LINE_BYTES_MAX = 1024,
};

struct Inspector {
    Link *link;
    json_t *request;
    GAsyncQueue *stop; /* Anything in it is the word to end. */
};

static char *run_on_node(const char *script, const char *argument, GError **error)
{
    g_autofree char *chroot = spawn_find("chroot");
    const char *argv[] = {chroot ?: "chroot", NODE_ROOT, "/bin/sh", "-c", script, "sh",
                          argument,           NULL};
    return spawn_capture(argv, NULL, COMMAND_TIMEOUT_MS, NULL, error);
}

/* Null for anything but a number, such as nvidia-smi's "[N/A]". */
static json_t *reading(const char *text, int64_t unit)
{
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    bool sound = *text && !*end && isfinite(number) && number >= 0 && number < 1e9;
    return !sound ? json_null()
           : unit ? json_integer((json_int_t)number * unit)
                  : json_real(number);
}

static json_t *parse_card(const char *line)
{
    static const struct {
        const char *key;
        int64_t unit;
    } numbers[] = {{"memory_bytes", MIB},
                   {"used_memory_bytes", MIB},
                   {"utilisation"},
                   {"temperature"},
                   {"power"}};
    g_auto(GStrv) columns = g_strsplit(line, ",", -1);
    guint count = g_strv_length(columns);
    if (count < 3 || strlen(line) > LINE_BYTES_MAX) {
        return NULL;
    }
    json_t *card = json_pack("{so so}", "id", json_text(g_strstrip(columns[0])), "model",
                             json_text(*g_strstrip(columns[1]) ? columns[1] : NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const char *text = i + 2 < count ? g_strstrip(columns[i + 2]) : "";
        json_object_set_new(card, numbers[i].key, reading(text, numbers[i].unit));
    }
    return card;
}

static json_t *parse_cards(const char *output)
{
    json_t *cards = json_array();
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line && json_array_size(cards) < CARDS_MAX; line++) {
        json_t *card = parse_card(*line);
        if (card) {
            json_array_append_new(cards, card);
        }
    }
    return cards;
}

json_t *inspector_run_telemetry(const char *command, GError **error)
{
    g_autofree char *output = command && *command ? run_on_node(command, NULL, error) : NULL;
    return parse_cards(output ?: "");
}

/* The kubelet picks the cards, so a job can count only on the least of them. */
static json_t *read_cards(const char *command, json_t *verdict)
{
    g_autoptr(GError) error = NULL;
    json_t *cards = inspector_run_telemetry(command, &error);
    const json_t *least = json_array_get(cards, 0);
    for (size_t i = 1; i < json_array_size(cards); i++) {
        const json_t *card = json_array_get(cards, i);
        if (json_get_integer(card, "memory_bytes") < json_get_integer(least, "memory_bytes")) {
            least = card;
        }
    }
    json_object_set_new(verdict, "gpu_model", json_text(json_get_text(least, "model")));
    json_object_set_new(verdict, "gpu_memory_bytes",
                        json_integer(json_get_integer(least, "memory_bytes")));
    json_object_set_new(verdict, "gpu_problem", json_text(error ? error->message : NULL));
    return cards;
}

static bool check_fitness(const json_t *request, GError **error)
{
    g_auto(GStrv) folders = json_to_strv(json_object_get(request, "folders"));
    for (char **folder = folders; *folder; folder++) {
        /* In another process, since a dead file server would hang this one. */
        g_autofree char *output = run_on_node("test -d \"$1\"", *folder, NULL);
        if (!output) {
            return fail(error, ERROR_UNAVAILABLE, "it lacks the folder %s; mount it there",
                        *folder);
        }
    }
    const char *command = json_get_text(request, "health");
    if (!command || !*command) {
        return true;
    }
    g_autofree char *output = run_on_node(command, NULL, error);
    return output || fail_within(error, "its health check fails: ");
}

/* Returns whether the node is fit for work. */
static bool inspect(const Inspector *inspector)
{
    g_autoptr(GError) unfit = NULL;
    json_t *verdict = json_object();
    json_t *cards = read_cards(json_get_text(inspector->request, "telemetry"), verdict);
    /* Some systems are made with no shell, and are none the less fit. */
    g_autofree char *has_shell = run_on_node("", NULL, NULL);
    if (has_shell && !check_fitness(inspector->request, &unfit)) {
        json_object_set_new(verdict, "unfit", json_text(unfit->message));
    }
    link_send(inspector->link,
              json_pack("{ss so so}", "type", "findings", "verdict", verdict, "cards", cards));
    return !unfit;
}

static void *work(void *data)
{
    g_autofree Inspector *inspector = data;
    guint64 interval_s;
    do {
        interval_s = inspect(inspector) ? INTERVAL_S : TROUBLED_INTERVAL_S;
    } while (!g_async_queue_timeout_pop(inspector->stop, interval_s * G_USEC_PER_SEC));
    g_async_queue_unref(inspector->stop);
    json_decref(inspector->request);
    link_unref(inspector->link);
    return NULL;
}

Inspector *inspector_start(Link *link, json_t *request)
{
    Inspector *inspector = g_new(Inspector, 1);
    *inspector = (Inspector){link_ref(link), json_deep_copy(request), g_async_queue_new()};
    g_thread_unref(g_thread_new("inspector", work, inspector));
    return inspector;
}

void inspector_stop(Inspector *inspector)
{
    g_autoptr(GAsyncQueue) stop = g_async_queue_ref(inspector->stop);
    g_async_queue_push(stop, stop);
}
