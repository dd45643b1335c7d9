/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define LD_SECOND UINT64_C(1000000000)

static inline uint64_t ld_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * LD_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t ld_nanoseconds(double seconds) {
    return (uint64_t)(seconds * (double)LD_SECOND);
}

static inline struct timespec ld_timespec_of(uint64_t time) {
    return (struct timespec){(time_t)(time / LD_SECOND), (long)(time % LD_SECOND)};
}
