/* What the stand-in's two files share. */
#pragma once

#include "agent/nvml.h"

enum {
    CARDS_MAX = 64
};

struct NvmlDevice {
    unsigned index;
};
