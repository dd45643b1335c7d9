/* The double's device, its context and its module. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/double/state.h"
#include "tests/cuda/double/threads.h"

kernel ld_patch_rows, ld_summarise_rows, ld_draw_rows;

struct CUctx_st {
    int references;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct CUctx_st primary;
static _Thread_local int pushed_contexts;
static int calls_until_failure = -1;
static size_t holdings;

void misuse(const char *cause) {
    fprintf(stderr, "the double of NVIDIA's driver met %s\n", cause);
    abort();
}

bool enter_call(bool can_fail) {
    if (pushed_contexts == 0) {
        misuse("a call without a context");
    }
    pthread_mutex_lock(&lock);
    return can_fail && calls_until_failure >= 0 && calls_until_failure-- == 0;
}

void leave_call(const bool *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

bool cuda_double_fail_after(int calls) {
    bool has_failed = calls_until_failure < 0;
    calls_until_failure = calls;
    return has_failed;
}

void count_holding(int change) {
    holdings += (size_t)change;
}

size_t cuda_double_holdings(void) {
    return holdings;
}

CUresult cuInit(unsigned Flags) {
    return Flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY    ? "out of memory"
            : error == CUDA_ERROR_INVALID_DEVICE ? "invalid device ordinal"
                                                 : "refused by the double";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    __atomic_add_fetch(&primary.references, 1, __ATOMIC_RELAXED);
    *pctx = &primary;
    return cuDeviceGet(&dev, dev);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    if (__atomic_sub_fetch(&primary.references, 1, __ATOMIC_RELAXED) < 0) {
        misuse("a release of a context that was not retained");
    }
    return cuDeviceGet(&dev, dev);
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    pushed_contexts += ctx == &primary;
    return ctx == &primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    ENTER(false);
    pushed_contexts--;
    *pctx = &primary;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    static const unsigned char fatbin_magic[] = {0x50, 0xED, 0x55, 0xBA};
    CALL()
    if (memcmp(image, fatbin_magic, sizeof fatbin_magic) != 0) {
        return CUDA_ERROR_INVALID_IMAGE;
    }
    *module = (CUmodule)image;
    count_holding(1);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER(false);
    count_holding(-(hmod != NULL));
    return CUDA_SUCCESS;
}

/* A CUfunction is the address of one of these pointers. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    static struct {
        kernel *body;
        const char *name;
    } kernels[] = {{ld_patch_rows, "ld_patch_rows"},
                   {ld_summarise_rows, "ld_summarise_rows"},
                   {ld_draw_rows, "ld_draw_rows"}};
    CALL()
    for (size_t i = 0; hmod != NULL && i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(name, kernels[i].name) == 0) {
            *hfunc = (CUfunction)&kernels[i].body;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

/* It is a Hopper. */
CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    CALL()
    *pi = 90;
    return attrib == CU_FUNC_ATTRIBUTE_PTX_VERSION && hfunc != NULL ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_INVALID_VALUE;
}
