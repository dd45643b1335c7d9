#include "mask/memo.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64
};

static bool make_room(struct ld_memo *memo) {
    if (memo->count * 2 < memo->capacity) {
        return true;
    }
    struct ld_memo grown = *memo;
    grown.capacity = memo->capacity == 0 ? FIRST_CAPACITY : memo->capacity * 2;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (grown.slots == NULL) {
        return ld_meter_allocated(memo->meter, false);
    }
    for (size_t i = 0; i < memo->capacity; i++) {
        if (memo->slots[i].owner != NULL) {
            *ld_memo_slot(&grown, memo->slots[i].owner, memo->slots[i].key) = memo->slots[i];
        }
    }
    size_t added = (grown.capacity - memo->capacity) * sizeof *grown.slots;
    free(memo->slots);
    *memo = grown;
    return ld_meter_memory(memo->meter, added);
}

uint64_t ld_memo_put(struct ld_memo *memo, const void *owner, uint64_t key, uint64_t value) {
    if (ld_meter_work(memo->meter, 1) && make_room(memo)) {
        struct ld_memo_entry *note = ld_memo_slot(memo, owner, key);
        memo->count += note->owner == NULL;
        *note = (struct ld_memo_entry){owner, key, value};
    }
    return value;
}

void *ld_memo_allocate(struct ld_memo *memo, size_t count, size_t item_size) {
    void *memory = ld_meter_memory(memo->meter, count * item_size)
                       ? ld_arena_allocate(&memo->arena, count, item_size)
                       : NULL;
    ld_meter_allocated(memo->meter, memory != NULL);
    return memory == NULL ? NULL : memset(memory, 0, count * item_size);
}

void *ld_memo_find_memory(const struct ld_memo *memo, const void *owner, uint64_t key) {
    uint64_t address = 0;
    ld_memo_find(memo, owner, key, &address);
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

void ld_memo_free(struct ld_memo *memo) {
    memo->meter->memory -= memo->capacity * sizeof *memo->slots;
    free(memo->slots);
    ld_arena_free(&memo->arena);
    *memo = (struct ld_memo){.meter = memo->meter};
}
