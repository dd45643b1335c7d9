#include "sampling/cuda/driver.h"

#include <dlfcn.h>

#define LIBRARY "libcuda.so.1"

static bool find(void *library, const char *symbol, void *call, struct ld_error *error) {
    void *address = dlsym(library, symbol);
    memcpy(call, &address, sizeof address);
    return address != NULL ||
           LD_FAIL(error, LD_UNSUPPORTED, "NVIDIA's driver lacks %s; install a newer one", symbol);
}

bool ld_driver_load(struct ld_driver *driver, struct ld_error *error) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return LD_FAIL(error, LD_UNSUPPORTED, "NVIDIA's driver cannot be loaded: %s", dlerror());
    }
#define FIND(name, suffix, parameters) find(library, #name #suffix, &driver->name, error) &&
    return LD_DRIVER_CALLS(FIND) ld_driver_check(driver, driver->cuInit(0), "start CUDA", error);
}

bool ld_driver_check(const struct ld_driver *driver, unsigned result, const char *action,
                     struct ld_error *error) {
    const char *cause = NULL;
    if (result == 0) {
        return true;
    }
    driver->cuGetErrorString(result, &cause);
    return LD_FAIL(error, result == LD_CUDA_ERROR_OUT_OF_MEMORY ? LD_EXHAUSTED : LD_UNSUPPORTED,
                   "cannot %s: %s (CUDA error %u)", action, cause == NULL ? "unknown" : cause,
                   result);
}
