/* Counts the work and memory of one job, and stops it at a limit or when it is cancelled.
 *
 * The first failure sticks. After it every charge is false, so deep code can unwind with a harmless
 * value and leave the caller to look at the meter once. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

struct ld_meter {
    const char *job;     /* for messages, such as "compiling the constraint" */
    uint64_t work;       /* one unit is about one hash table lookup */
    uint64_t work_limit; /* whoever starts a job resets `work` and `error` */
    uint64_t saved_work; /* that a cache spared the job, and that counts towards the limit too */
    uint64_t serial;     /* tells the job from others */
    bool is_cold;        /* the job is to find nothing in a cache but what it put there itself */
    size_t memory;
    size_t memory_limit;
    bool was_full; /* the job passed that limit, though it may have freed memory since */
    const atomic_bool *cancelled; /* may be NULL */
    struct ld_error error;
};

static inline bool ld_meter_ok(const struct ld_meter *meter) {
    return meter->error.code == LD_OK;
}

/* What the job would have taken with nothing in the cache. */
static inline uint64_t ld_meter_cold_work(const struct ld_meter *meter) {
    return meter->work + meter->saved_work;
}

/* Records which limit was passed, if any. */
bool ld_meter_check(struct ld_meter *meter);

static inline bool ld_meter_work(struct ld_meter *meter, uint64_t units) {
    uint64_t before = meter->work;
    meter->work += units;
    bool due = (before ^ meter->work) >= 1024 || ld_meter_cold_work(meter) > meter->work_limit;
    return due ? ld_meter_check(meter) : ld_meter_ok(meter);
}

static inline bool ld_meter_memory(struct ld_meter *meter, size_t bytes) {
    meter->memory += bytes;
    return meter->memory > meter->memory_limit ? ld_meter_check(meter) : ld_meter_ok(meter);
}

/* Fails the job, unless it has failed already, and is false. */
#define LD_METER_FAIL(meter, ...) (ld_meter_ok(meter) && LD_FAIL(&(meter)->error, __VA_ARGS__))

/* Passes on the result of an allocation, and fails the job if that is false or NULL. */
static inline bool ld_meter_allocated(struct ld_meter *meter, bool allocated) {
    return allocated || (ld_meter_ok(meter) && ld_out_of_memory(&meter->error));
}
