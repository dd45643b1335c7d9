#include "tests/cuda/gpu.h"

#include <dlfcn.h>
#include <string.h>

static uint32_t *gate;

CUstream gpu_start(void) {
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CHECK_CUDA(cuInit(0));
    CHECK_CUDA(cuDeviceGet(&device, 0));
    CHECK_CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CHECK_CUDA(cuCtxPushCurrent(context));
    CHECK_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    if (gate == NULL) {
        CHECK_CUDA(cuMemHostAlloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP));
        *gate = 0;
    }
    return stream;
}

bool gpu_is_emulated(void) {
    return dlsym(RTLD_DEFAULT, "cuda_double_holdings") != NULL;
}

void *gpu_allocate(size_t size) {
    CUdeviceptr address;
    CHECK_CUDA(cuMemAlloc(&address, size));
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

void gpu_free(void *memory) {
    CHECK_CUDA(cuMemFree((CUdeviceptr)memory));
}

void gpu_copy(void *target, const void *source, size_t size) {
    CHECK_CUDA(cuCtxSynchronize());
    CHECK_CUDA(cuMemcpy((CUdeviceptr)target, (CUdeviceptr)source, size));
    CHECK_CUDA(cuCtxSynchronize());
}

void gpu_hold(CUstream stream) {
    CHECK_CUDA(cuStreamWaitValue32(stream, (CUdeviceptr)gate, *gate + 1, CU_STREAM_WAIT_VALUE_GEQ));
}

void gpu_let_go(void) {
    __atomic_add_fetch(gate, 1, __ATOMIC_RELEASE);
}

static void find_in_double(const char *name, void *function) {
    void *address = dlsym(RTLD_DEFAULT, name);
    if (address == NULL) {
        skip();
    }
    memcpy(function, &address, sizeof address);
}

bool gpu_fail_after(int calls) {
    bool (*fail_after)(int);
    find_in_double("cuda_double_fail_after", &fail_after);
    return fail_after(calls);
}

size_t gpu_holdings(void) {
    size_t (*holdings)(void);
    find_in_double("cuda_double_holdings", &holdings);
    return holdings();
}

size_t gpu_pinned_ranges(void) {
    size_t (*pinned_ranges)(void);
    find_in_double("cuda_double_pinned_ranges", &pinned_ranges);
    return pinned_ranges();
}
