/* The launcher's clocks. base/clock.h needs GLib. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t now_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
