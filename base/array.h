/* Arrays that grow. All zeros is an empty array, and free(array.items) releases one.
 *
 * The macros take a pointer to the array and evaluate it more than once. Those that can grow it are
 * false, having changed nothing, when memory runs out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define LD_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef LD_ARRAY(uint8_t) ld_buffer;

#define LD_COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))

/* Makes room for `more` items after the last. */
#define LD_ARRAY_RESERVE(array, more)                                                              \
    ((array)->capacity - (array)->count >= (more) ||                                               \
     ld_array_grow(&(array)->items, &(array)->capacity, (array)->count + (more),                   \
                   sizeof *(array)->items))

#define LD_ARRAY_PUSH(array, ...)                                                                  \
    (LD_ARRAY_RESERVE(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define LD_ARRAY_APPEND(array, source, source_count)                                               \
    ld_array_append(&(array)->items, &(array)->count, &(array)->capacity, source, source_count,    \
                    sizeof *(array)->items)

bool ld_array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);
bool ld_array_append(void *items_address, size_t *count, size_t *capacity, const void *source,
                     size_t source_count, size_t item_size);
