#include "service/process/heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A thread reports in steps of this, so that threads seldom write to the same cache line. */
#define REPORT_SIZE (256 << 10)

static _Atomic int64_t used;
static _Thread_local int64_t growth;
static _Thread_local int64_t reported;
static _Thread_local size_t thread_ceiling = SIZE_MAX;

size_t ld_heap_used(void) {
    int64_t size = atomic_load_explicit(&used, memory_order_relaxed) + growth - reported;
    return size < 0 ? 0 : (size_t)size;
}

void ld_heap_set_ceiling(size_t ceiling) {
    thread_ceiling = ceiling;
}

static void count(int64_t change) {
    growth += change;
    if (growth - reported > REPORT_SIZE || reported - growth > REPORT_SIZE) {
        atomic_fetch_add_explicit(&used, growth - reported, memory_order_relaxed);
        reported = growth;
    }
}

static bool has_room(size_t size) {
    if (size <= thread_ceiling && ld_heap_used() <= thread_ceiling - size) {
        return true;
    }
    errno = ENOMEM;
    return false;
}

static void *counted(void *memory) {
    count((int64_t)malloc_usable_size(memory));
    return memory;
}

static size_t product(size_t count, size_t size) {
    return size != 0 && count > SIZE_MAX / size ? SIZE_MAX : count * size;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void *__wrap_reallocarray(void *memory, size_t count, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_malloc(size_t size) {
    return has_room(size) ? counted(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return has_room(product(count, size)) ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return has_room(size) ? counted(__real_aligned_alloc(alignment, size)) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    size_t before = malloc_usable_size(memory);
    void *moved = size <= before || has_room(size - before) ? __real_realloc(memory, size) : NULL;
    if (moved != NULL || size == 0) {
        count((int64_t)malloc_usable_size(moved) - (int64_t)before);
    }
    return moved;
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size) {
    return product(count, size) == SIZE_MAX ? NULL : __wrap_realloc(memory, count * size);
}

void __wrap_free(void *memory) {
    count(-(int64_t)malloc_usable_size(memory));
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
