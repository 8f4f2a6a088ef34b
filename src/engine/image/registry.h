/* Images in a registry, through skopeo and without any credentials of the server's account. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *reference;
    bool insecure;
    const char *folder;              /* For the download, and for whatever else skopeo writes. */
    const char *username, *password; /* Optional. */
    /* Optional: hears how a download is doing, and ends it by failing. The total may be 0. */
    bool (*note_progress)(void *data, int64_t done_bytes, int64_t total_bytes, GError **error);
    void *data;
} RegistryRequest;

/* The digest of the image's configuration. Downloads no layer. */
char *registry_resolve(const RegistryRequest *request, GError **error);

/* The digest by which the registry itself knows the image, for all its architectures. */
char *registry_pin(const RegistryRequest *request, GError **error);

/* The reference with that digest in place of its tag or digest: skopeo refuses both at once. */
char *registry_name_by_digest(const char *reference, const char *digest);

/* Downloads the image, and returns the table that manifest_read() takes. */
GHashTable *registry_download(const RegistryRequest *request, GError **error);
