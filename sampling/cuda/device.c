#include "sampling/cuda/device.h"

static bool find_kernel(struct ld_device *device, ld_kernel *kernel, const char *name,
                        struct ld_error *error) {
    return LD_CUDA_CALL(device, cuModuleGetFunction(kernel, device->module, name), "load a kernel",
                        error);
}

static bool load_kernels(struct ld_device *device, struct ld_error *error) {
    int architecture = 0;
    bool loaded =
        LD_CUDA_CALL(device, cuModuleLoadData(&device->module, ld_cuda_image),
                     "load the kernels, which need a GPU from Ampere on, and a driver for the "
                     "CUDA release that compiled them",
                     error) &&
        find_kernel(device, &device->patch, "ld_patch_rows", error) &&
        find_kernel(device, &device->summarise, "ld_summarise_rows", error) &&
        find_kernel(device, &device->draw, "ld_draw_rows", error) &&
        LD_CUDA_CALL(
            device,
            cuFuncGetAttribute(&architecture, LD_CU_FUNC_ATTRIBUTE_PTX_VERSION, device->draw),
            "load a kernel", error);
    device->overlaps_kernels = architecture >= 90;
    return loaded;
}

static bool prepare_uploads(struct ld_device *device, struct ld_error *error) {
    size_t size = LD_LAUNCH_ROWS * sizeof(struct ld_job);
    return LD_CUDA_CALL(device, cuMemAlloc(&device->captured_jobs, size), "allocate GPU memory",
                        error) &&
           LD_CUDA_CALL(device, cuStreamCreate(&device->own_stream, LD_CU_STREAM_NON_BLOCKING),
                        "make a stream", error) &&
           LD_CUDA_CALL(device, cuEventCreate(&device->uploaded, LD_CU_EVENT_DISABLE_TIMING),
                        "make an event", error);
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
    bool loaded = load_kernels(device, error) && prepare_uploads(device, error);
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
        if (device->uploaded != NULL) {
            device->driver.cuEventDestroy(device->uploaded);
        }
        device->driver.cuMemFree(device->captured_jobs);
        device->driver.cuModuleUnload(device->module);
        ld_device_leave(device);
    }
    device->driver.cuDevicePrimaryCtxRelease(device->handle);
}

/* In any mode but the relaxed one, an allocation or a wait for an event would spoil a capture. This
 * holds the thread's own mode meanwhile. */
static _Thread_local unsigned other_capture_mode = LD_CU_STREAM_CAPTURE_MODE_RELAXED;

bool ld_device_enter(const struct ld_device *device, struct ld_error *error) {
    if (!LD_CUDA_CALL(device, cuCtxPushCurrent(device->context), "use the GPU", error)) {
        return false;
    }
    device->driver.cuThreadExchangeStreamCaptureMode(&other_capture_mode);
    return true;
}

void ld_device_leave(const struct ld_device *device) {
    ld_context left;
    device->driver.cuThreadExchangeStreamCaptureMode(&other_capture_mode);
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

bool ld_device_upload_ahead(const struct ld_device *device, ld_address target, const void *bytes,
                            size_t size, struct ld_error *error) {
    const char *action = "copy to the GPU";
    return LD_CUDA_CALL(device, cuMemcpyHtoDAsync(target, bytes, size, device->own_stream), action,
                        error) &&
           LD_CUDA_CALL(device, cuEventRecord(device->uploaded, device->own_stream), action,
                        error) &&
           LD_CUDA_CALL(device, cuStreamWaitEvent(device->stream, device->uploaded, 0), action,
                        error);
}

struct stage {
    ld_kernel kernel;
    unsigned columns; /* 0 if it has no work */
    unsigned rows;
    unsigned threads;
};

static bool launch_stage(const struct ld_device *device, struct stage stage, ld_address jobs,
                         bool starts_early, ld_cuda_stream stream, struct ld_error *error) {
    struct ld_launch_attribute early = {
        .id = LD_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value = {1}};
    struct ld_launch_config config = {.grid = {stage.columns, stage.rows, 1},
                                      .block = {stage.threads, 1, 1},
                                      .stream = stream,
                                      .attributes = &early,
                                      .attribute_count = starts_early};
    void *arguments[] = {&jobs};
    return LD_CUDA_CALL(device,
                        cuLaunchKernelEx((const void *)&config, stage.kernel, arguments, NULL),
                        "launch a kernel", error);
}

/* The first kernel never starts early, since what comes before it is the caller's. */
bool ld_device_launch(const struct ld_device *device, struct ld_launch launch,
                      ld_cuda_stream stream, struct ld_error *error) {
    const unsigned span = LD_SUMMARY_BLOCKS * LD_BLOCK;
    const struct stage stages[] = {
        {device->patch, launch.patches ? launch.rows : 0, 1, LD_ROW_THREADS},
        {device->summarise, (launch.width + span - 1) / span, launch.rows, LD_SUMMARY_THREADS},
        {device->draw, launch.rows, 1, LD_ROW_THREADS},
    };
    bool starts_early = false;
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        if (stages[i].columns > 0) {
            if (!launch_stage(device, stages[i], launch.jobs, starts_early, stream, error)) {
                return false;
            }
            starts_early = launch.overlaps;
        }
    }
    return true;
}
