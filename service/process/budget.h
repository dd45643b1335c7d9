/* How one memory budget is shared out. docs/reference/limits.md has the table. */
#pragma once

#include <stddef.h>

#define LD_LEAST_BUDGET ((size_t)256 << 20)

struct ld_budget {
    size_t total;
    size_t messages;      /* gRPC's buffers */
    size_t queued;        /* of those: requests and replies past which streams take turns */
    size_t shared_memory; /* at most */
    size_t heap;
    /* Ceilings on the heap. Each kind of work leaves room for the more urgent kinds. */
    size_t large_requests;
    size_t steps;
    size_t new_work;
    /* Parts of the heap. */
    size_t cache;
    size_t uploads;
};

static inline struct ld_budget ld_budget_of(size_t total) {
    size_t percent = total / 100;
    return (struct ld_budget){.total = total,
                              .messages = 25 * percent,
                              .queued = 10 * percent,
                              .shared_memory = 15 * percent,
                              .heap = 50 * percent,
                              .large_requests = 48 * percent,
                              .steps = 46 * percent,
                              .new_work = 40 * percent,
                              .cache = 8 * percent,
                              .uploads = 8 * percent};
}
