/* What a test does to a GPU, real or emulated, as an engine would. */
#pragma once

#include "tests/cuda/double/double.h"
#include "tests/unit.h"

#define CHECK_CUDA(call) assert_int_equal(call, CUDA_SUCCESS)

/* Makes the device's context current, and returns a stream. */
CUstream gpu_start(void);
bool gpu_is_emulated(void);

void *gpu_allocate(size_t size);
void gpu_free(void *memory);
/* In either direction, once all streams are idle. */
void gpu_copy(void *target, const void *source, size_t size);

/* Nothing that the stream is given after the first runs before the second, as if a forward pass
 * took that long. */
void gpu_hold(CUstream stream);
void gpu_let_go(void);

/* The double's own calls. They skip the test on a real GPU. */
bool gpu_fail_after(int calls);
size_t gpu_holdings(void);
size_t gpu_pinned_ranges(void);
