/* The image named "host": the machine's own software, as it is at this moment, and none of its
 * secrets. Safe from any thread. */
#pragma once

#include "engine/local/image/image.h"

typedef struct HostImage HostImage;

/* `extra_etc` (optional) names more of /etc to show. */
HostImage *host_image_new(const char *folder, char *const *extra_etc);

Image *host_image_get(const HostImage *host, GError **error);

/* Removes the layers that earlier states of /etc left. No container may be running. */
void host_image_prune(const HostImage *host);

void host_image_free(HostImage *host);
