#include "server/images/importer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/units.h"
#include "engine/image/registry.h"
#include "server/api/upload.h"
#include "server/images/intake.h"
#include "server/images/preload.h"
#include "server/images/resolve.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum {
    THREADS = 3,
    UNFINISHED_EACH_MAX = 16,
    REMEMBERED_MAX = 200,
};

typedef enum {
    IMPORT_WAITING,
    IMPORT_COPYING,
    IMPORT_STORING,
    IMPORT_SUCCEEDED,
    IMPORT_FAILED,
} ImportState;

/* Counted: the list has a reference, and so has the pool until its thread is done. */
typedef struct {
    Importer *importer;
    int64_t id, created_ms;
    Actor actor;
    ImportOrder order;

    ImportState state;
    int64_t done_bytes, total_bytes;
    char *problem;
    json_t *jobs;
    bool cancelled;
} Import;

struct Importer {
    Server *server;
    GThreadPool *threads;
    GMutex lock;        /* For what follows, and for each import from `state` on. */
    GPtrArray *imports; /* Oldest first. */
    int64_t last_id;
};

static void forget_password(ImportOrder *order)
{
    if (order->password) {
        sodium_memzero(order->password, strlen(order->password));
    }
    g_clear_pointer(&order->password, g_free);
}

static void import_clear(void *data)
{
    Import *import = data;
    forget_password(&import->order);
    g_free(import->order.source);
    g_free(import->order.name);
    g_free(import->order.username);
    g_free(import->problem);
    json_decref(import->jobs);
}

static void import_unref(void *import)
{
    g_atomic_rc_box_release_full(import, import_clear);
}

static json_t *import_to_json(const Import *import)
{
    static const char *const states[] = {"waiting", "copying", "storing", "succeeded", "failed"};
    return json_pack(
        "{sI ss ss ss ss sI so so so so}", "id", (json_int_t)import->id, "user", import->actor.name,
        "source", import->order.source, "name", import->order.name, "state", states[import->state],
        "done_bytes", (json_int_t)import->done_bytes, "total_bytes",
        json_integer_or_null(import->total_bytes), "problem", json_text(import->problem), "jobs",
        json_deep_copy(import->jobs) ?: json_array(), "created_at", json_time(import->created_ms));
}

static bool advance(Import *import, ImportState state, GError **error)
{
    LOCK(&import->importer->lock);
    import->state = state;
    return !import->cancelled || fail(error, ERROR_CONFLICT, "it was cancelled");
}

/* The sizes that a registry states need not be true, so what has come counts too. */
static bool note_progress(void *data, int64_t done_bytes, int64_t total_bytes, GError **error)
{
    Import *import = data;
    const Server *server = import->importer->server;
    if (MAX(done_bytes, total_bytes) > server->config->upload_bytes_max) {
        g_autofree char *limit = size_format_rounded(server->config->upload_bytes_max);
        return fail(error, ERROR_TOO_LARGE, "it is larger than the site's upload_size_max of %s",
                    limit);
    }
    g_mutex_lock(&import->importer->lock);
    import->done_bytes = done_bytes;
    import->total_bytes = total_bytes;
    g_mutex_unlock(&import->importer->lock);
    return advance(import, IMPORT_COPYING, error) &&
           upload_check_room(server->state, MAX(total_bytes - done_bytes, 0), error);
}

static bool copy(Import *import, GError **error)
{
    Server *server = import->importer->server;
    const ImportOrder *order = &import->order;
    Arrival arrival;
    if (!advance(import, IMPORT_COPYING, error) ||
        !arrival_plan(server, &import->actor, order->name, &arrival, error)) {
        return false;
    }
    arrival.source = order->source;
    g_autoptr(ImageScratch) scratch = intake_scratch(server, error);
    const RegistryRequest request = {
        order->source,   image_is_insecure(server->config, order->source),
        scratch,         order->username,
        order->password, note_progress,
        import};
    g_autoptr(GHashTable) files = scratch ? registry_download(&request, error) : NULL;
    g_autoptr(ImageManifest) manifest =
        files && advance(import, IMPORT_STORING, error) ? manifest_read(files, error) : NULL;
    g_autoptr(json_t) image = manifest ? intake_image(server, &arrival, manifest, error) : NULL;
    return image;
}

static void carry_out(void *task, void *data)
{
    Import *import = task;
    Importer *importer = data;
    g_autoptr(GError) error = NULL;
    json_t *jobs = json_array();
    bool done = (import->order.is_here || copy(import, &error)) &&
                (!import->order.preload || preload_on_nodes(importer->server, &import->actor,
                                                            import->order.name, jobs, &error));
    forget_password(&import->order);
    g_mutex_lock(&importer->lock);
    import->state = done ? IMPORT_SUCCEEDED : IMPORT_FAILED;
    import->problem = done ? NULL : g_strdup(error->message);
    import->jobs = jobs;
    g_mutex_unlock(&importer->lock);
    import_unref(import);
}

Importer *importer_new(Server *server)
{
    Importer *importer = g_new0(Importer, 1);
    importer->server = server;
    importer->threads =
        g_thread_pool_new_full(carry_out, importer, import_unref, THREADS, false, NULL);
    importer->imports = g_ptr_array_new_with_free_func(import_unref);
    /* So that a client which waits across a restart is not told of another import. */
    importer->last_id = clock_now_ms();
    g_mutex_init(&importer->lock);
    return importer;
}

void importer_free(Importer *importer)
{
    g_mutex_lock(&importer->lock);
    for (guint i = 0; i < importer->imports->len; i++) {
        ((Import *)importer->imports->pdata[i])->cancelled = true;
    }
    g_mutex_unlock(&importer->lock);
    g_thread_pool_free(importer->threads, true, true);
    g_ptr_array_unref(importer->imports);
    g_mutex_clear(&importer->lock);
    g_free(importer);
}

/* Forgets the oldest that have ended, and counts the user's that have not. */
static int tidy(Importer *importer, int64_t user_id)
{
    int unfinished = 0;
    for (guint i = 0; i < importer->imports->len;) {
        const Import *import = importer->imports->pdata[i];
        bool ended = import->state >= IMPORT_SUCCEEDED;
        unfinished += !ended && import->actor.user_id == user_id;
        if (ended && importer->imports->len >= REMEMBERED_MAX) {
            g_ptr_array_remove_index(importer->imports, i);
        } else {
            i++;
        }
    }
    return unfinished;
}

json_t *importer_begin(Importer *importer, const Actor *actor, const ImportOrder *order,
                       GError **error)
{
    LOCK(&importer->lock);
    if (tidy(importer, actor->user_id) >= UNFINISHED_EACH_MAX) {
        error_set(error, ERROR_CONFLICT, "you have %d imports under way; wait for one to end",
                  UNFINISHED_EACH_MAX);
        return NULL;
    }
    Import *import = g_atomic_rc_box_new(Import);
    *import = (Import){importer,
                       ++importer->last_id,
                       clock_now_ms(),
                       *actor,
                       {g_strdup(order->source), g_strdup(order->name), g_strdup(order->username),
                        g_strdup(order->password), order->preload, order->is_here}};
    g_ptr_array_add(importer->imports, import);
    g_thread_pool_push(importer->threads, g_atomic_rc_box_acquire(import), NULL);
    return import_to_json(import);
}

static bool may_see(const Actor *actor, const Import *import)
{
    return actor->administrator || actor->user_id == import->actor.user_id;
}

static Import *find(const Importer *importer, const Actor *actor, int64_t id, GError **error)
{
    for (guint i = 0; i < importer->imports->len; i++) {
        Import *import = importer->imports->pdata[i];
        if (import->id == id && may_see(actor, import)) {
            return import;
        }
    }
    error_set(error, ERROR_NOT_FOUND,
              "there is no import %" PRId64 "; it was cancelled, or the server has restarted", id);
    return NULL;
}

json_t *importer_find(Importer *importer, const Actor *actor, int64_t id, GError **error)
{
    LOCK(&importer->lock);
    const Import *import = find(importer, actor, id, error);
    return import ? import_to_json(import) : NULL;
}

json_t *importer_list(Importer *importer, const Actor *actor)
{
    LOCK(&importer->lock);
    json_t *items = json_array();
    for (guint i = importer->imports->len; i > 0; i--) {
        if (may_see(actor, importer->imports->pdata[i - 1])) {
            json_array_append_new(items, import_to_json(importer->imports->pdata[i - 1]));
        }
    }
    return json_pack("{so sn}", "items", items, "next");
}

bool importer_cancel(Importer *importer, const Actor *actor, int64_t id, GError **error)
{
    LOCK(&importer->lock);
    Import *import = find(importer, actor, id, error);
    if (import) {
        import->cancelled = true;
        g_ptr_array_remove(importer->imports, import);
    }
    return import;
}
