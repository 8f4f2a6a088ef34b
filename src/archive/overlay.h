/* Packs what overlayfs keeps on disk as an OCI layer. Linux only. */
#pragma once

#include "archive/pack.h"

bool overlay_has_attribute(const WalkEntry *entry, const char *attribute);
bool overlay_is_opaque(const WalkEntry *entry);
bool overlay_is_whiteout(const WalkEntry *entry);

/* Like packer_add(), and also takes whiteouts and opaque folders. */
bool overlay_pack(Packer *packer, const WalkEntry *entry, GError **error);
