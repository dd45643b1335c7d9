#include "mask/notes.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64
};

static bool make_room(struct ld_notes *notes) {
    if (notes->count * 2 < notes->capacity) {
        return true;
    }
    struct ld_notes grown = *notes;
    grown.capacity = notes->capacity == 0 ? FIRST_CAPACITY : notes->capacity * 2;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (grown.slots == NULL) {
        return ld_meter_allocated(notes->meter, false);
    }
    for (size_t i = 0; i < notes->capacity; i++) {
        if (notes->slots[i].owner != NULL) {
            *ld_notes_slot(&grown, notes->slots[i].owner, notes->slots[i].key) = notes->slots[i];
        }
    }
    size_t added = (grown.capacity - notes->capacity) * sizeof *grown.slots;
    free(notes->slots);
    *notes = grown;
    return ld_meter_memory(notes->meter, added);
}

uint64_t ld_notes_put(struct ld_notes *notes, const void *owner, uint64_t key, uint64_t value) {
    if (ld_meter_work(notes->meter, 1) && make_room(notes)) {
        struct ld_note *note = ld_notes_slot(notes, owner, key);
        notes->count += note->owner == NULL;
        *note = (struct ld_note){owner, key, value};
    }
    return value;
}

void *ld_notes_allocate(struct ld_notes *notes, size_t count, size_t item_size) {
    void *memory = ld_meter_memory(notes->meter, count * item_size)
                       ? ld_arena_allocate(&notes->arena, count, item_size)
                       : NULL;
    ld_meter_allocated(notes->meter, memory != NULL);
    return memory == NULL ? NULL : memset(memory, 0, count * item_size);
}

void *ld_notes_find_memory(const struct ld_notes *notes, const void *owner, uint64_t key) {
    uint64_t address = 0;
    ld_notes_find(notes, owner, key, &address);
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

void ld_notes_free(struct ld_notes *notes) {
    notes->meter->memory -= notes->capacity * sizeof *notes->slots;
    free(notes->slots);
    ld_arena_free(&notes->arena);
    *notes = (struct ld_notes){.meter = notes->meter};
}
