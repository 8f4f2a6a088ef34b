/* The part of the machine's /etc that the host image shows: what is on an allow list and what any
 * account may read. It is copied, because an overlay would show whatever is added to /etc later. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *folder; /* "/etc" */
    char *const *extra; /* Optional: more names or patterns beneath it. */
} HostEtc;

/* Adds to the checksum what changes whenever the copy would. */
void host_etc_fingerprint(const HostEtc *etc, GChecksum *checksum);

bool host_etc_copy(const HostEtc *etc, const char *target, GError **error);
