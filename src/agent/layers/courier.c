#include "agent/layers/courier.h"

#include "agent/layers/apply.h"
#include "agent/layers/gather.h"
#include "agent/layers/uppers.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/units.h"
#include "os/thread_identity.h"
#include "wire/receipt.h"

enum {
    SILENCE_S_MAX = 300
};

typedef struct {
    json_t *request;
    int channel;
    uid_t uid;
    bool started;
    Container container;
    GError *failure;
} Trip;

static bool is_type(const json_t *request, const char *type)
{
    return g_strcmp0(json_get_text(request, "type"), type) == 0;
}

bool courier_takes(const json_t *request)
{
    return is_type(request, "save_layer") || is_type(request, "restore_layer");
}

static json_t *save(const Trip *trip, const GArray *uppers, GError **error)
{
    int64_t size_bytes = 0, bytes_max = json_get_integer(trip->request, "bytes_max");
    g_autofree char *fingerprint = gather_survey(uppers, &size_bytes, error);
    if (!fingerprint) {
        return NULL;
    }
    if (size_bytes > bytes_max) {
        g_autofree char *size = size_format_rounded(size_bytes);
        g_autofree char *limit = size_format_rounded(bytes_max);
        error_set(error, ERROR_TOO_LARGE,
                  "it has %s outside the home folder, over the limit of %s; move or delete some, "
                  "as in /tmp",
                  size, limit);
        return NULL;
    }
    bool known = g_strcmp0(fingerprint, json_get_text(trip->request, "known")) == 0;
    return known || gather_pack(uppers, trip->channel, error)
               ? json_pack("{ss}", "fingerprint", fingerprint)
               : NULL;
}

/* The thread keeps the tenant's identity until it ends. */
static json_t *restore(const Trip *trip, const GArray *uppers, GError **error)
{
    /* An earlier server saw to it. */
    if (trip->started) {
        return json_object();
    }
    g_autoptr(GArray) groups = container_groups(&trip->container);
    if (!thread_identity_set(trip->uid, json_get_integer(trip->request, "gid"), groups)) {
        error_set_errno(error, "cannot act as uid %u", trip->uid);
        return NULL;
    }
    Skipped skipped = {0};
    bool applied = layer_apply(trip->channel, trip->container.root, uppers, &skipped, error);
    g_autofree char *first = skipped.first;
    return applied ? json_pack("{sI so}", "skipped", (json_int_t)skipped.count, "first_skipped",
                               json_text(first))
                   : NULL;
}

static void *travel(void *data)
{
    g_autofree Trip *trip = data;
    g_autoptr(json_t) request = trip->request;
    auto_fd int channel = trip->channel;
    receipt_set_patience(channel, SILENCE_S_MAX);
    g_autoptr(GArray) uppers = trip->failure ? NULL : uppers_find(&trip->container, &trip->failure);
    g_autoptr(json_t) facts =
        uppers ? (is_type(request, "save_layer") ? save : restore)(trip, uppers, &trip->failure)
               : NULL;
    container_close(&trip->container);
    receipt_send(channel, facts, trip->failure);
    g_clear_error(&trip->failure);
    return NULL;
}

void courier_send(json_t *request, int channel, int connection, uid_t uid, bool started)
{
    Trip *trip = g_new(Trip, 1);
    *trip = (Trip){json_deep_copy(request), channel, uid, started, CONTAINER_NONE};
    if (connection < 0) {
        error_set(&trip->failure, ERROR_UNAVAILABLE, "its container does not answer");
    } else {
        container_open(connection, uid, &trip->container, &trip->failure);
    }
    g_thread_unref(g_thread_new("courier", travel, trip));
}
