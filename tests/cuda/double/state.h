/* What the double's files share. */
#pragma once

#include "tests/cuda/double/double.h"

enum memory_kind {
    UNKNOWN_MEMORY,
    DEVICE_MEMORY,
    PINNED_MEMORY,
};

__attribute__((noreturn)) void misuse(const char *cause);

/* Each call of the driver starts with CALL(), which holds the one lock until it returns. */
bool enter_call(bool can_fail);
void leave_call(const bool *unused);
#define ENTER(can_fail)                                                                            \
    __attribute__((cleanup(leave_call), unused)) const bool fails = enter_call(can_fail)
#define CALL()                                                                                     \
    ENTER(true);                                                                                   \
    if (fails) {                                                                                   \
        return CUDA_ERROR_OUT_OF_MEMORY;                                                           \
    }

void count_holding(int change);

/* The range must lie within one allocation, or in none. */
enum memory_kind kind_of_memory(CUdeviceptr start, size_t size);
void release_memory(CUdeviceptr start);

static inline void *host_pointer(CUdeviceptr address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
