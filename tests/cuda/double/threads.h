/* Runs a kernel on one CPU thread: a thread block at a time, with each of its threads a fibre.
 *
 * A fibre runs until it has to meet its warp or its block. Warps and lanes take their turns in a
 * seeded random order, so a missing barrier shows as a wrong result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct index {
    uint32_t x;
    uint32_t y;
};

extern struct index threadIdx;
extern struct index blockIdx;

/* What the lanes of a warp brought. */
struct meeting {
    uint64_t values[32];
    uint32_t ballot;
    uint32_t sum;
    uint32_t highest;
    uint32_t lowest;
};

const struct meeting *wait_for_warp(uint64_t value, int line);
#define meet_warp(value, line) (*wait_for_warp(value, line))
/* Returns how many voted for. */
uint32_t meet_block(bool vote, int line);

__attribute__((noreturn)) void kernel_fault(const char *cause);

struct ld_job;
typedef void kernel(const struct ld_job *jobs);

void run_kernel(kernel *body, struct index grid, uint32_t threads, const struct ld_job *jobs);

#ifdef __cplusplus
}
#endif
