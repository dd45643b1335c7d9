#include "mask/strings/finder.h"

#include <stdlib.h>

/* A search cannot be stopped while it is built, so its most is charged beforehand. */
enum {
    MEMORY_PER_BYTE = 160,
    WORK_PER_BYTE = 4
};

struct ld_recogniser *ld_finder_new(const struct ld_recogniser_type *type, size_t size,
                                    const struct ld_bytes *strings, size_t count,
                                    struct ld_meter *meter) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += strings[i].size;
    }
    if (!ld_meter_memory(meter, 1024 + bytes * MEMORY_PER_BYTE) ||
        !ld_meter_work(meter, bytes * WORK_PER_BYTE)) {
        return NULL;
    }
    struct ld_finder *finder = calloc(1, size);
    struct ld_search *search = finder == NULL ? NULL : ld_search_new(strings, count);
    if (search == NULL) {
        free(finder);
        ld_meter_allocated(meter, false);
        return NULL;
    }
    *finder = (struct ld_finder){
        .recogniser = {type, meter, .start = LD_SEARCH_START + 1},
        .search = search,
        .key = ld_key_with_strings((struct ld_key){{(uintptr_t)type}}, strings, count),
    };
    return &finder->recogniser;
}

void ld_finder_free(struct ld_recogniser *finder) {
    ld_search_free(((struct ld_finder *)finder)->search);
    free(finder);
}
