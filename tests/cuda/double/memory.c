/* The double's memory. An allocation starts as rubbish, ends at a page that faults, and is unmapped
 * when it is freed. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "tests/cuda/double/state.h"

enum {
    ALIGNMENT = 16
};

struct allocation {
    CUdeviceptr start;
    size_t size;
    enum memory_kind kind;
    char *mapping; /* NULL for the caller's own memory, which it has pinned */
    size_t mapped;
    LIST_ENTRY(allocation) link;
};

static LIST_HEAD(, allocation) allocations;
static bool adopts_host_memory;

void cuda_double_adopt_host_memory(void) {
    adopts_host_memory = true;
}

size_t cuda_double_pinned_ranges(void) {
    size_t count = 0;
    struct allocation *each;
    LIST_FOREACH(each, &allocations, link) {
        count += each->mapping == NULL;
    }
    return count;
}

static struct allocation *find(CUdeviceptr address) {
    struct allocation *each;
    LIST_FOREACH(each, &allocations, link) {
        if (address - each->start < each->size) {
            break;
        }
    }
    return each;
}

enum memory_kind kind_of_memory(CUdeviceptr start, size_t size) {
    const struct allocation *allocation = find(start);
    if (allocation != find(start + size - 1)) {
        misuse("a range that strays from its allocation");
    }
    return allocation != NULL   ? allocation->kind
           : adopts_host_memory ? DEVICE_MEMORY
                                : UNKNOWN_MEMORY;
}

static CUresult record(struct allocation allocation) {
    struct allocation *kept = malloc(sizeof *kept);
    if (kept == NULL) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *kept = allocation;
    LIST_INSERT_HEAD(&allocations, kept, link);
    count_holding(1);
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *start, size_t size, enum memory_kind kind) {
    CALL()
    size_t page = (size_t)getpagesize();
    size_t usable = (size + page - 1) / page * page;
    char *mapping =
        mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (size == 0 || mapping == MAP_FAILED) {
        return size == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
    }
    memset(mapping, 0xCD, usable);
    mprotect(mapping + usable, page, PROT_NONE);
    *start = (CUdeviceptr)(mapping + usable - size) / ALIGNMENT * ALIGNMENT;
    return record((struct allocation){*start, size, kind, mapping, usable + page, {NULL, NULL}});
}

void release_memory(CUdeviceptr start) {
    struct allocation *allocation = find(start);
    if (allocation == NULL || allocation->start != start) {
        misuse("a free of what it did not allocate");
    }
    if (allocation->mapping != NULL) {
        munmap(allocation->mapping, allocation->mapped);
    }
    LIST_REMOVE(allocation, link);
    free(allocation);
    count_holding(-1);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    return allocate(dptr, bytesize, DEVICE_MEMORY);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    (void)hStream;
    return allocate(dptr, bytesize, DEVICE_MEMORY);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    (void)Flags;
    CUdeviceptr start = 0;
    CUresult result = allocate(&start, bytesize, PINNED_MEMORY);
    *pp = host_pointer(start);
    return result;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
    (void)Flags;
    CALL()
    return find((CUdeviceptr)p) != NULL
               ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
               : record((struct allocation){
                     (CUdeviceptr)p, bytesize, PINNED_MEMORY, NULL, 0, {NULL, NULL}});
}

/* Like the driver's, these three first wait for the device. */
CUresult cuMemFree(CUdeviceptr dptr) {
    cuCtxSynchronize();
    ENTER(false);
    if (dptr != 0) {
        release_memory(dptr);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
    return cuMemFree((CUdeviceptr)p);
}

CUresult cuMemHostUnregister(void *p) {
    return cuMemFree((CUdeviceptr)p);
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    ENTER(false);
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL ||
        kind_of_memory(ptr, 1) == UNKNOWN_MEMORY) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *(int *)data = 0;
    return CUDA_SUCCESS;
}
