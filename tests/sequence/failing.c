#include "tests/sequence/failing.h"

#include "tests/unit.h"

static long countdown; /* to the failure; 0 or less for none */
static long calls;
static long live;
static bool failed;
static bool sparing;

void spare_allocations(bool spared) {
    sparing = spared;
}

static bool fails(void) {
    if (sparing) {
        return false;
    }
    calls++;
    bool now = countdown-- == 1;
    failed |= now;
    return now;
}

static void *counted(void *memory) {
    live += memory != NULL;
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
void *__real_reallocarray(void *memory, size_t count, size_t size);
void *__wrap_reallocarray(void *memory, size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *memory, size_t size) {
    if (memory == NULL) {
        return __wrap_malloc(size);
    }
    return fails() ? NULL : __real_realloc(memory, size);
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size) {
    if (memory == NULL) {
        return __wrap_calloc(count, size);
    }
    return fails() ? NULL : __real_reallocarray(memory, count, size);
}

void __wrap_free(void *memory) {
    live -= memory != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

bool allocation_just_failed(void) {
    bool just = failed;
    failed = false;
    return just;
}

void sweep_allocations(void (*story)(void *context), void *context) {
    long live_before = live;
    countdown = calls = 0;
    story(context);
    long count = calls;
    assert_true(count > 10);
    for (long victim = 1; victim <= count; victim++) {
        countdown = victim;
        failed = false;
        story(context);
        if (live != live_before) {
            fail_msg("failing allocation %ld of %ld leaks %ld blocks", victim, count,
                     live - live_before);
        }
    }
    countdown = 0;
}
