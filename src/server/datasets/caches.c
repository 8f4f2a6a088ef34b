#include "server/datasets/caches.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "base/order.h"
#include "base/units.h"
#include "http/status.h"
#include "server/datasets/dataset.h"
#include "server/datasets/provisioner.h"
#include "server/live/live.h"
#include "server/nodes/description.h"
#include "server/nodes/nodes.h"
#include "wire/receipt.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

enum {
    SILENCE_S_MAX = 30,
    NAMED_DIGITS = 16,
};

typedef struct {
    json_t *status;
    json_t *told;     /* Requests by key, since the daemon started. */
    json_t *warm_ups; /* By digest. */
} Known;

struct Caches {
    Server *server;
    uint8_t key[32];
    GMutex lock;       /* Guards the table, and each Known. */
    GHashTable *nodes; /* Of Known, by name. */
};

static void known_free(void *data)
{
    Known *known = data;
    json_decref(known->status);
    json_decref(known->told);
    json_decref(known->warm_ups);
    g_free(known);
}

Caches *caches_new(Server *server)
{
    Caches *caches = g_new(Caches, 1);
    *caches = (Caches){server,
                       .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, known_free)};
    randombytes_buf(caches->key, sizeof caches->key);
    g_mutex_init(&caches->lock);
    return caches;
}

void caches_free(Caches *caches)
{
    g_hash_table_unref(caches->nodes);
    g_mutex_clear(&caches->lock);
    g_free(caches);
}

const json_t *status_manifest(const json_t *status, const char *digest)
{
    const json_t *manifests = json_object_get(status, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        if (g_strcmp0(json_get_text(json_array_get(manifests, i), "digest"), digest) == 0) {
            return json_array_get(manifests, i);
        }
    }
    return NULL;
}

bool manifest_has_user(const json_t *manifest, const char *user)
{
    const json_t *users = json_object_get(manifest, "users");
    for (size_t i = 0; i < json_array_size(users); i++) {
        if (g_strcmp0(json_string_value(json_array_get(users, i)), user) == 0) {
            return true;
        }
    }
    return false;
}

char *caches_name_for_placing(const char *digest)
{
    return g_strdup_printf("dataset:%.*s", NAMED_DIGITS, digest);
}

/* It holds a manifest if it has half of what it may keep, or is fetching that. */
static json_t *list_held(const json_t *status)
{
    json_t *held = json_array();
    const json_t *manifests = json_object_get(status, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *manifest = json_array_get(manifests, i);
        int64_t bytes = json_get_integer(manifest, "bytes");
        int64_t most = MIN(json_get_integer(manifest, "size_bytes") ?: bytes, bytes);
        if (json_get_integer(manifest, "cached_bytes") >= most / 2 ||
            json_has_value(manifest, "warm")) {
            g_autofree char *name =
                caches_name_for_placing(json_get_text(manifest, "digest") ?: "");
            json_array_append_new(held, json_text(name));
        }
    }
    return held;
}

void caches_list_held(Caches *caches, const char *node, json_t *data)
{
    g_autoptr(json_t) status = caches_status(caches, node);
    g_autoptr(json_t) held = list_held(status);
    json_array_extend(data, held);
}

/* What was told under the key "" lasts as long as the daemon, and the rest as long as the manifest
 * whose digest is the key. */
static Known *succeed(const Known *before, json_t *status)
{
    bool same_boot = before && g_strcmp0(json_get_text(before->status, "boot"),
                                         json_get_text(status, "boot")) == 0;
    Known *known = g_new(Known, 1);
    *known = (Known){status, json_object(), json_object()};
    if (same_boot && json_object_get(before->told, "")) {
        json_object_set(known->told, "", json_object_get(before->told, ""));
    }
    const json_t *manifests = json_object_get(status, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *manifest = json_array_get(manifests, i);
        const char *digest = json_get_text(manifest, "digest") ?: "";
        json_t *warm_up = json_object_get(manifest, "warm");
        if (same_boot) {
            json_object_set(known->told, digest, json_object_get(before->told, digest));
            warm_up = json_is_object(warm_up) ? warm_up : json_object_get(before->warm_ups, digest);
        }
        if (json_is_object(warm_up)) {
            json_object_set(known->warm_ups, digest, warm_up);
        }
    }
    return known;
}

/* Returns the status that it replaces. */
static json_t *keep(Caches *caches, const char *node, json_t *status)
{
    LOCK(&caches->lock);
    const Known *before = g_hash_table_lookup(caches->nodes, node);
    json_t *earlier = before ? json_incref(before->status) : NULL;
    if (status) {
        g_hash_table_replace(caches->nodes, g_strdup(node), succeed(before, json_incref(status)));
    } else {
        g_hash_table_remove(caches->nodes, node);
    }
    return earlier;
}

static bool tell_scheduler(Txn *txn, void *node, GError **error)
{
    bool is_there = false;
    return db_any(txn->db, "SELECT 1 FROM nodes WHERE name = $1", WITH(TEXT(node)), &is_there,
                  error) &&
           (!is_there || node_announce(txn, node, error));
}

void caches_hear(Caches *caches, const char *node, const json_t *message)
{
    const Server *server = caches->server;
    g_autoptr(json_t) status = json_deep_copy(json_object_get(message, "status"));
    g_autoptr(json_t) earlier = keep(caches, node, status);
    g_autoptr(json_t) held = list_held(status);
    g_autoptr(json_t) held_before = list_held(earlier);
    if (!json_equal(held, held_before)) {
        writer_post(server->writer, tell_scheduler, g_strdup(node), g_free);
    }
    if (!json_equal(status, earlier)) {
        live_announce(server->live, TOPIC_DATASETS);
        provisioner_wake(server->provisioner);
    }
}

json_t *caches_status(Caches *caches, const char *node)
{
    LOCK(&caches->lock);
    const Known *known = g_hash_table_lookup(caches->nodes, node);
    return known ? json_incref(known->status) : NULL;
}

static void add_status(void *node, void *known, void *survey)
{
    json_object_set(survey, node, ((Known *)known)->status);
}

json_t *caches_survey(Caches *caches)
{
    json_t *survey = json_object();
    LOCK(&caches->lock);
    g_hash_table_foreach(caches->nodes, add_status, survey);
    return survey;
}

GStrv caches_nodes_in_order(json_t *survey)
{
    GStrv names = g_new0(char *, json_object_size(survey) + 1), next = names;
    for (void *each = json_object_iter(survey); each; each = json_object_iter_next(survey, each)) {
        *next++ = g_strdup(json_object_iter_key(each));
    }
    qsort(names, next - names, sizeof *names, by_text);
    return names;
}

char *caches_secret(const Caches *caches, const char *digest)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, caches->key, sizeof caches->key, digest,
                                     -1);
}

json_t *caches_last_warm_up(Caches *caches, const char *node, const char *digest)
{
    LOCK(&caches->lock);
    const Known *known = g_hash_table_lookup(caches->nodes, node);
    return known ? json_incref(json_object_get(known->warm_ups, digest)) : NULL;
}

/* Sends the file, if there is one, and reads the receipt. Takes over `message`. */
static json_t *exchange(const Server *server, const char *node, json_t *message, int file,
                        GError **error)
{
    g_autoptr(json_t) owned = message;
    g_autoptr(Link) link = nodes_link(server->nodes, node, error);
    auto_fd int channel = link ? link_open_channel(link, g_steal_pointer(&owned), error) : -1;
    if (channel < 0) {
        return NULL;
    }
    receipt_set_patience(channel, SILENCE_S_MAX);
    while (file >= 0 && sendfile(channel, file, NULL, GIB) > 0) {
    }
    shutdown(channel, SHUT_WR);
    char receipt[RECEIPT_BYTES];
    ssize_t size = recv(channel, receipt, sizeof receipt, MSG_WAITALL);
    g_autoptr(json_t) facts = receipt_parse(receipt, MAX(size, 0), error);
    if (json_has_value(facts, "refusal")) {
        error_set(error, http_error_for((int)json_get_integer(facts, "status")), "%s",
                  json_get_text(facts, "refusal") ?: "");
        g_clear_pointer(&facts, json_decref);
    }
    if (!facts) {
        g_prefix_error(error, "the cache of node %s: ", node);
    }
    return g_steal_pointer(&facts);
}

json_t *caches_ask(Caches *caches, const char *node, const char *verb, json_t *request,
                   GError **error)
{
    return exchange(caches->server, node,
                    json_pack("{ss ss so*}", "type", "cache", "verb", verb, "request", request), -1,
                    error);
}

bool caches_send_manifest(Caches *caches, const char *node, const char *digest, GError **error)
{
    g_autofree char *path = dataset_manifest_path(caches->server, digest);
    auto_fd int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return fail(error, ERROR_INTERNAL, "its manifest %s is missing; refresh the dataset", path);
    }
    g_autoptr(json_t) answer =
        exchange(caches->server, node, json_pack("{ss ss}", "type", "cache", "manifest", digest),
                 file, error);
    return answer;
}

/* With `boot`, it first notes that it was, if that daemon is still the one. */
static bool was_told(Caches *caches, const char *node, const char *key, json_t *request,
                     const char *boot)
{
    LOCK(&caches->lock);
    const Known *known = g_hash_table_lookup(caches->nodes, node);
    if (known && boot && g_strcmp0(json_get_text(known->status, "boot"), boot) == 0) {
        json_object_set(known->told, key, request);
    }
    return known && json_equal(json_object_get(known->told, key), request);
}

bool caches_tell_once(Caches *caches, const char *node, const char *verb, const char *key,
                      json_t *request, GError **error)
{
    g_autoptr(json_t) owned = request;
    if (was_told(caches, node, key, owned, NULL)) {
        return true;
    }
    g_autoptr(json_t) before = caches_status(caches, node);
    g_autoptr(json_t) answer = caches_ask(caches, node, verb, json_deep_copy(owned), error);
    if (answer) {
        was_told(caches, node, key, owned, json_get_text(before, "boot"));
    }
    return answer;
}

json_t *caches_refresh(Caches *caches, const char *node)
{
    g_autoptr(json_t) answer = caches_ask(caches, node, "status", NULL, NULL);
    return answer ? caches_status(caches, node) : NULL;
}
