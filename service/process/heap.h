/* Counts and limits what logitd's own code allocates. The linker sends its calls of malloc and the
 * like here, so one number covers sequences, constraints, caches and requests alike, and past a
 * ceiling they fail as they would if memory ran out. Shared libraries are not counted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In use by all threads, to within 256 KiB for each. */
size_t ld_heap_used(void);

/* This thread's allocations fail if they would take the heap past `ceiling`. At first none does. */
void ld_heap_set_ceiling(size_t ceiling);
