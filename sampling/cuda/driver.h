/* The calls that logitd makes to NVIDIA's driver, which is loaded when a GPU is first used. They
 * are declared here so that nothing but the kernels needs the toolkit to build;
 * tests/cuda/driver_test.c holds them to <cuda.h>. */
#pragma once

#include "base/error.h"

typedef struct CUctx_st *ld_context;
typedef struct CUevent_st *ld_cuda_event;
typedef struct CUfunc_st *ld_kernel;
typedef struct CUmod_st *ld_module;
typedef struct CUstream_st *ld_cuda_stream;
typedef unsigned long long ld_address;

struct ld_launch_attribute {
    unsigned id;
    unsigned padding;
    _Alignas(8) int value[16];
};

/* The driver knows it as this other struct. */
struct CUlaunchConfig_st;
struct ld_launch_config {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    ld_cuda_stream stream;
    struct ld_launch_attribute *attributes;
    unsigned attribute_count;
};

/* Each with the suffix of its symbol, and its parameters. */
/* clang-format off */
#define LD_DRIVER_CALLS(X)                                                                         \
    X(cuInit, , (unsigned))                                                                        \
    X(cuGetErrorString, , (unsigned, const char **))                                               \
    X(cuDeviceGet, , (int *, int))                                                                 \
    X(cuDevicePrimaryCtxRetain, , (ld_context *, int))                                             \
    X(cuDevicePrimaryCtxRelease, _v2, (int))                                                       \
    X(cuCtxPushCurrent, _v2, (ld_context))                                                         \
    X(cuCtxPopCurrent, _v2, (ld_context *))                                                        \
    X(cuModuleLoadData, , (ld_module *, const void *))                                             \
    X(cuModuleGetFunction, , (ld_kernel *, ld_module, const char *))                               \
    X(cuModuleUnload, , (ld_module))                                                               \
    X(cuFuncGetAttribute, , (int *, unsigned, ld_kernel))                                          \
    X(cuLaunchKernelEx, , (const struct CUlaunchConfig_st *, ld_kernel, void **, void **))         \
    X(cuPointerGetAttribute, , (void *, unsigned, ld_address))                                     \
    X(cuMemAlloc, _v2, (ld_address *, size_t))                                                     \
    X(cuMemFree, _v2, (ld_address))                                                                \
    X(cuMemAllocAsync, , (ld_address *, size_t, ld_cuda_stream))                                   \
    X(cuMemFreeAsync, , (ld_address, ld_cuda_stream))                                              \
    X(cuMemHostAlloc, , (void **, size_t, unsigned))                                               \
    X(cuMemFreeHost, , (void *))                                                                   \
    X(cuMemHostRegister, _v2, (void *, size_t, unsigned))                                          \
    X(cuMemHostUnregister, , (void *))                                                             \
    X(cuMemcpyHtoDAsync, _v2, (ld_address, const void *, size_t, ld_cuda_stream))                  \
    X(cuMemcpyAsync, , (ld_address, ld_address, size_t, ld_cuda_stream))                           \
    X(cuEventCreate, , (ld_cuda_event *, unsigned))                                                \
    X(cuEventRecord, , (ld_cuda_event, ld_cuda_stream))                                            \
    X(cuEventQuery, , (ld_cuda_event))                                                             \
    X(cuEventSynchronize, , (ld_cuda_event))                                                       \
    X(cuEventDestroy, _v2, (ld_cuda_event))                                                        \
    X(cuStreamCreate, , (ld_cuda_stream *, unsigned))                                              \
    X(cuStreamSynchronize, , (ld_cuda_stream))                                                     \
    X(cuStreamDestroy, _v2, (ld_cuda_stream))                                                      \
    X(cuStreamWaitEvent, , (ld_cuda_stream, ld_cuda_event, unsigned))                              \
    X(cuThreadExchangeStreamCaptureMode, , (unsigned *))                                           \
    X(cuStreamIsCapturing, , (ld_cuda_stream, unsigned *))

#define LD_DRIVER_CONSTANTS(X)                                                                     \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CU_EVENT_BLOCKING_SYNC, 1)                                                                   \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CU_FUNC_ATTRIBUTE_PTX_VERSION, 5)                                                            \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                    \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                \
    X(CU_MEMHOSTREGISTER_PORTABLE, 1)                                                              \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)
/* clang-format on */

#define LD_DECLARE_CONSTANT(name, value) LD_##name = (value),
enum {
    LD_DRIVER_CONSTANTS(LD_DECLARE_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define LD_DECLARE_CALL(name, suffix, parameters) unsigned(*name) parameters;
struct ld_driver {
    LD_DRIVER_CALLS(LD_DECLARE_CALL)
};

/* Loads and initialises the driver. It stays loaded. */
bool ld_driver_load(struct ld_driver *driver, struct ld_error *error);

/* Whether a call's result is success. If not, the error says what could not be done, and why. */
bool ld_driver_check(const struct ld_driver *driver, unsigned result, const char *action,
                     struct ld_error *error);

static inline ld_address ld_address_of(const void *pointer) {
    return (uintptr_t)pointer;
}

/* For the kernels to follow, never the host. */
static inline void *ld_device_pointer(ld_address address) {
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}
