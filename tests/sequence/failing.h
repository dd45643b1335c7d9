/* An allocator that fails one chosen call. The linker puts it in place of the C library's. */
#pragma once

#include <stdbool.h>

/* Runs `story` with no failure, and then with its first allocation failing, its second, and so on.
 * Each run must free all that it allocates. */
void sweep_allocations(void (*story)(void *context), void *context);

/* Whether the failure has come since this was last asked. */
bool allocation_just_failed(void);

/* While this is on, allocations neither fail nor count as candidates. */
void spare_allocations(bool spared);
