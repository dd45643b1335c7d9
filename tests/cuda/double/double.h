/* A test double of libcuda.so.1. It has the calls that logitd and its tests make, and runs the
 * kernels' source on the CPU. It is stricter than the driver: it aborts on a call without a
 * context, on a copy that strays from its allocation or would make the host wait, and on a wait
 * that nothing could end. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* The rest are its own, for tests to find with dlsym. */

/* The call after `calls` more fails, once, as if memory had run out. Returns whether the failure
 * that was last asked for has happened. A negative count asks for none. */
bool cuda_double_fail_after(int calls);
/* Allocations, events and pinned ranges that have not been given back. */
size_t cuda_double_holdings(void);
size_t cuda_double_pinned_ranges(void);
/* Takes all unknown memory to be the device's, for tensors that PyTorch has made on the CPU. */
void cuda_double_adopt_host_memory(void);
