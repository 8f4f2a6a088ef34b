#include "agent/directions.h"

#include "base/bell.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "kube/mirror.h"
#include "kube/names.h"

enum {
    CREDENTIAL_BYTES_MAX = 1 << 20
};

/* It lasts as long as the agent. */
struct Directions {
    char *token_file, *certificate_file;
    Mirror *mirror;
    Bell news;

    GMutex lock; /* Guards what follows. */
    Link *link;
    json_t *said; /* {url, certificate, cluster, image_port}, as far as they are known. */
};

Directions *directions_fixed(const char *url, const char *certificate_file, const char *token_file)
{
    Directions *directions = g_new(Directions, 1);
    *directions = (Directions){g_strdup(token_file), g_strdup(certificate_file),
                               .said = json_pack("{so}", "url", json_text(url))};
    g_mutex_init(&directions->lock);
    bell_init(&directions->news);
    return directions;
}

static void on_put(json_t *map, void *data)
{
    Directions *directions = data;
    LOCK(&directions->lock);
    json_t *said = json_object_get(map, "data");
    if (directions->link &&
        g_strcmp0(json_get_text(said, "url"), json_get_text(directions->said, "url")) != 0) {
        link_close(directions->link);
    }
    json_decref(directions->said);
    directions->said = json_incref(said);
    bell_ring(&directions->news);
}

/* The server may well be where it was, so the last directions are kept. */
static void on_drop(json_t *map G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static void on_list(void *data G_GNUC_UNUSED)
{
}

Directions *directions_from_cluster(const char *namespace, const char *token_file, GError **error)
{
    static const MirrorHandler handler = {on_list, on_put, on_list, on_drop};
    KubeAccess *access = kube_access_load(NULL, NULL, error);
    KubeClient *client = access ? kube_client_new(access, error) : NULL;
    if (!client) {
        return NULL;
    }
    Directions *directions = directions_fixed(NULL, NULL, token_file);
    g_autofree char *path = g_strconcat("/api/v1/namespaces/", namespace, "/configmaps", NULL);
    directions->mirror = mirror_new(client, path, "fieldSelector=metadata.name%3D" SIGNPOST_NAME,
                                    &handler, directions);
    mirror_start(directions->mirror);
    return directions;
}

static json_t *latest(Directions *directions)
{
    LOCK(&directions->lock);
    return json_incref(directions->said);
}

HttpClient *directions_client(Directions *directions, GError **error)
{
    g_autoptr(json_t) said = latest(directions);
    const char *cluster = json_get_text(said, "cluster");
    if (!json_get_text(said, "url")) {
        error_set(error, ERROR_UNAVAILABLE,
                  "no server has put its address in the ConfigMap " SIGNPOST_NAME);
        return NULL;
    }
    g_autofree char *secret = file_read(directions->token_file, CREDENTIAL_BYTES_MAX, NULL, error);
    g_autofree char *certificate =
        secret && directions->certificate_file
            ? file_read(directions->certificate_file, CREDENTIAL_BYTES_MAX, NULL, error)
            : NULL;
    if (!secret || (directions->certificate_file && !certificate)) {
        return NULL;
    }
    g_autofree char *token =
        g_strconcat(cluster ?: "", cluster ? ":" : "", g_strstrip(secret), NULL);
    const HttpClientOptions options = {json_get_text(said, "url"), token,
                                       certificate ?: json_get_text(said, "certificate")};
    return http_client_new(&options, error);
}

void directions_set_link(Directions *directions, Link *link)
{
    if (directions) {
        LOCK(&directions->lock);
        directions->link = link;
    }
}

int directions_image_port(Directions *directions)
{
    g_autoptr(json_t) said = latest(directions);
    guint64 port = 0;
    g_ascii_string_to_unsigned(json_get_text(said, "image_port") ?: "", 10, 1, 65535, &port, NULL);
    return (int)port;
}

void directions_pause(Directions *directions, int time_ms)
{
    bell_wait(&directions->news, time_ms);
}
