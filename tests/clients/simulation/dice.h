/* The one source of chance in a simulation, and its clock. */
#pragma once

#include "tests/clients/scenario.h"

struct simulation {
    uint64_t random;
    double now;
};

extern struct simulation simulation;

static inline uint32_t dice_below(uint32_t bound) {
    return random_below(&simulation.random, bound);
}

/* A time from now, of up to `most` seconds. */
static inline double dice_time(double most) {
    return simulation.now + most * dice_below(1000) / 1000;
}
