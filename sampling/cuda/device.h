/* One GPU: its context, the kernels, and memory whose life is ordered by the caller's stream. */
#pragma once

#include "base/array.h"
#include "sampling/cuda/driver.h"
#include "sampling/cuda/job.h"

/* A larger batch takes several launches, which bounds the scratch memory. */
#define LD_LAUNCH_ROWS 1024

/* The compiled kernels. The size is 0 in a build without nvcc. */
extern const unsigned char ld_cuda_image[];
extern const size_t ld_cuda_image_size;

/* All zeros is an empty one. */
struct ld_device_memory {
    ld_address address;
    size_t size;
};

struct ld_device {
    struct ld_driver driver;
    int ordinal;
    int handle;
    ld_context context;
    ld_module module;
    ld_kernel patch;
    ld_kernel summarise;
    ld_kernel draw;
    bool overlaps_kernels;     /* they were compiled to wait for each other */
    ld_address captured_jobs;  /* LD_LAUNCH_ROWS of them, which all graphs read */
    ld_cuda_stream stream;     /* that of the step being submitted */
    ld_cuda_stream own_stream; /* for copies that must not queue behind a forward pass */
    ld_cuda_event uploaded;    /* on that stream */
    uint64_t allocations;      /* of device and pinned memory, so far */
};

#define LD_CUDA_CALL(device, call, action, error)                                                  \
    ld_driver_check(&(device)->driver, (device)->driver.call, action, error)

/* `device` is all zeros. It is to be closed even if this fails. */
bool ld_device_open(struct ld_device *device, int ordinal, struct ld_error *error);
void ld_device_close(struct ld_device *device);

/* All that follows needs the device's context, which these lend to the calling thread. Between
 * them, its calls do not spoil a graph that any thread is capturing. They do not nest. */
bool ld_device_enter(const struct ld_device *device, struct ld_error *error);
void ld_device_leave(const struct ld_device *device);

/* Fails unless the kernels can reach it. `name` is the argument that held it. */
bool ld_device_check_pointer(const struct ld_device *device, const void *pointer, const char *name,
                             struct ld_error *error);

/* Makes room for `size` bytes, keeping the first `kept`. */
bool ld_device_reserve(struct ld_device *device, struct ld_device_memory *memory, size_t size,
                       size_t kept, struct ld_error *error);
/* `bytes` are pinned, and stay as they are until the stream has passed this. */
bool ld_device_upload(const struct ld_device *device, ld_address target, const void *bytes,
                      size_t size, struct ld_error *error);
/* The same, but the copy is made at once, beside whatever the stream is still running. So nothing
 * on the stream may use `target`. */
bool ld_device_upload_ahead(const struct ld_device *device, ld_address target, const void *bytes,
                            size_t size, struct ld_error *error);

/* The jobs that a launch covers. */
struct ld_launch {
    ld_address jobs;
    uint32_t rows;
    uint32_t width; /* of the widest, or 0 if none has summaries */
    bool patches;
    bool overlaps; /* each kernel may start while the one before it ends */
};

bool ld_device_launch(const struct ld_device *device, struct ld_launch launch,
                      ld_cuda_stream stream, struct ld_error *error);
