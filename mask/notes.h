/* Numbers that have been worked out about something, kept so that each is worked out once. A note
 * is found by an address, which stands for its owner or its kind, and a key. */
#pragma once

#include "base/arena.h"
#include "base/meter.h"

struct ld_note {
    const void *owner; /* NULL when the slot is empty */
    uint64_t key;
    uint64_t value;
};

/* All zeros but for the meter is empty. */
struct ld_notes {
    struct ld_meter *meter;
    struct ld_note *slots; /* a hash table, at most half full */
    size_t capacity;
    size_t count;
    struct ld_arena arena;
};

/* The note's slot, or the empty one where it belongs. */
static inline struct ld_note *ld_notes_slot(const struct ld_notes *notes, const void *owner,
                                            uint64_t key) {
    uint64_t hash = (key ^ (uintptr_t)owner << 17) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    size_t slot = hash >> (64 - __builtin_ctzll(notes->capacity));
    while (notes->slots[slot].owner != NULL &&
           (notes->slots[slot].owner != owner || notes->slots[slot].key != key)) {
        slot = (slot + 1) & (notes->capacity - 1);
    }
    return &notes->slots[slot];
}

/* Leaves the value alone when there is no such note. */
static inline bool ld_notes_find(const struct ld_notes *notes, const void *owner, uint64_t key,
                                 uint64_t *value) {
    const struct ld_note *note = notes->count == 0 ? NULL : ld_notes_slot(notes, owner, key);
    if (note == NULL || note->owner == NULL) {
        return false;
    }
    *value = note->value;
    return true;
}

/* Returns the value. It is not kept once the meter has failed. */
uint64_t ld_notes_put(struct ld_notes *notes, const void *owner, uint64_t key, uint64_t value);

/* Zeroed memory that lasts as long as the notes, or NULL once the meter has failed. */
void *ld_notes_allocate(struct ld_notes *notes, size_t count, size_t item_size);

/* The memory whose address is a note's value, or NULL. */
void *ld_notes_find_memory(const struct ld_notes *notes, const void *owner, uint64_t key);

/* Empties them, and refunds the table to the meter. */
void ld_notes_free(struct ld_notes *notes);
