#include "service/server/memory.h"

#include <malloc.h>

void ld_memory_configure(size_t most_kept) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, most_kept < 1 << 30 ? (int)most_kept : 1 << 30);
    mallopt(M_TOP_PAD, 16 << 20);
    /* glibc can trim the end of its first arena alone. */
    mallopt(M_ARENA_MAX, 1);
}

void ld_memory_trim(void) {
    malloc_trim(0);
}
