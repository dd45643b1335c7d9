#include "sampling/cuda/device.h"

static bool find_kernel(struct ld_device *device, ld_kernel *kernel, const char *name,
                        struct ld_error *error) {
    return LD_CUDA_CALL(device, cuModuleGetFunction(kernel, device->module, name), "load a kernel",
                        error);
}

static bool load_kernels(struct ld_device *device, struct ld_error *error) {
    return LD_CUDA_CALL(device, cuModuleLoadData(&device->module, ld_cuda_image),
                        "load the kernels, which need a GPU from Ampere on, and a driver for the "
                        "CUDA release that compiled them",
                        error) &&
           find_kernel(device, &device->patch, "ld_patch_rows", error) &&
           find_kernel(device, &device->summarise, "ld_summarise_rows", error) &&
           find_kernel(device, &device->draw, "ld_draw_rows", error) &&
           LD_CUDA_CALL(device, cuMemAlloc(&device->jobs, LD_LAUNCH_ROWS * sizeof(struct ld_job)),
                        "allocate GPU memory", error);
}

bool ld_device_open(struct ld_device *device, int ordinal, struct ld_error *error) {
    if (ld_cuda_image_size == 0) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "this build has no CUDA kernels; build it with nvcc on PATH");
    }
    device->ordinal = ordinal;
    if (!ld_driver_load(&device->driver, error) ||
        !LD_CUDA_CALL(device, cuDeviceGet(&device->handle, ordinal), "find that GPU", error) ||
        !LD_CUDA_CALL(device, cuDevicePrimaryCtxRetain(&device->context, device->handle),
                      "use the GPU", error) ||
        !ld_device_enter(device, error)) {
        return false;
    }
    /* The first use may be for a capture, which an allocation in any other mode would spoil. */
    unsigned mode = LD_CU_STREAM_CAPTURE_MODE_RELAXED;
    device->driver.cuThreadExchangeStreamCaptureMode(&mode);
    bool loaded =
        load_kernels(device, error) &&
        LD_CUDA_CALL(device, cuStreamCreate(&device->own_stream, LD_CU_STREAM_NON_BLOCKING),
                     "make a stream", error);
    device->driver.cuThreadExchangeStreamCaptureMode(&mode);
    ld_device_leave(device);
    return loaded;
}

void ld_device_close(struct ld_device *device) {
    struct ld_error unreported;
    if (device->context == NULL) {
        return;
    }
    if (device->module != NULL && ld_device_enter(device, &unreported)) {
        if (device->own_stream != NULL) {
            device->driver.cuStreamDestroy(device->own_stream);
        }
        device->driver.cuMemFree(device->jobs);
        device->driver.cuModuleUnload(device->module);
        ld_device_leave(device);
    }
    device->driver.cuDevicePrimaryCtxRelease(device->handle);
}

bool ld_device_enter(const struct ld_device *device, struct ld_error *error) {
    return LD_CUDA_CALL(device, cuCtxPushCurrent(device->context), "use the GPU", error);
}

void ld_device_leave(const struct ld_device *device) {
    ld_context left;
    device->driver.cuCtxPopCurrent(&left);
}

bool ld_device_check_pointer(const struct ld_device *device, const void *pointer, const char *name,
                             struct ld_error *error) {
    int ordinal;
    if (device->driver.cuPointerGetAttribute(&ordinal, LD_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                             ld_address_of(pointer)) != 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is not in a GPU's memory", name);
    }
    return ordinal == device->ordinal ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "%s is on GPU %d; this sampler draws on GPU %d",
                   name, ordinal, device->ordinal);
}

bool ld_device_reserve(struct ld_device *device, struct ld_device_memory *memory, size_t size,
                       size_t kept, struct ld_error *error) {
    if (size <= memory->size) {
        return true;
    }
    struct ld_device_memory old = *memory;
    struct ld_device_memory grown = {.size = size > 2 * old.size ? size : 2 * old.size};
    if (!LD_CUDA_CALL(device, cuMemAllocAsync(&grown.address, grown.size, device->stream),
                      "allocate GPU memory", error)) {
        return false;
    }
    device->allocations++;
    bool moved =
        kept == 0 ||
        LD_CUDA_CALL(device, cuMemcpyAsync(grown.address, old.address, kept, device->stream),
                     "copy on the GPU", error);
    ld_address unused = moved ? old.address : grown.address;
    if (unused != 0) {
        device->driver.cuMemFreeAsync(unused, device->stream);
    }
    *memory = moved ? grown : old;
    return moved;
}

bool ld_device_upload(const struct ld_device *device, ld_address target, const void *bytes,
                      size_t size, struct ld_error *error) {
    return size == 0 || LD_CUDA_CALL(device, cuMemcpyHtoDAsync(target, bytes, size, device->stream),
                                     "copy to the GPU", error);
}

struct grid {
    unsigned columns;
    unsigned rows;
    unsigned threads;
};

static bool launch_kernel(const struct ld_device *device, ld_kernel kernel, struct grid grid,
                          ld_cuda_stream stream, struct ld_error *error) {
    ld_address jobs = device->jobs;
    void *arguments[] = {&jobs};
    return LD_CUDA_CALL(device,
                        cuLaunchKernel(kernel, grid.columns, grid.rows, 1, grid.threads, 1, 1, 0,
                                       stream, arguments, NULL),
                        "launch a kernel", error);
}

bool ld_device_launch(const struct ld_device *device, struct ld_launch launch,
                      ld_cuda_stream stream, struct ld_error *error) {
    const unsigned span = LD_SUMMARY_BLOCKS * LD_BLOCK;
    struct grid by_row = {launch.rows, 1, LD_ROW_THREADS};
    struct grid by_span = {(launch.width + span - 1) / span, launch.rows, LD_SUMMARY_THREADS};
    return (!launch.patches || launch_kernel(device, device->patch, by_row, stream, error)) &&
           (launch.width == 0 ||
            launch_kernel(device, device->summarise, by_span, stream, error)) &&
           launch_kernel(device, device->draw, by_row, stream, error);
}
