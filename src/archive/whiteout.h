/* How a deletion is written: by name in an OCI layer, and as overlayfs keeps it on disk. */
#pragma once

#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_MARKER ".wh..wh..opq"
#define OPAQUE_ATTRIBUTE "trusted.overlay.opaque"
