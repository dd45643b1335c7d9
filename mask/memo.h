/* Numbers that have been worked out about something, kept so that each is worked out once. An entry
 * is found by an address, which stands for its owner or its kind, and a key. */
#pragma once

#include "base/arena.h"
#include "base/meter.h"

struct ld_memo_entry {
    const void *owner; /* NULL when the slot is empty */
    uint64_t key;
    uint64_t value;
};

/* All zeros but for the meter is empty. */
struct ld_memo {
    struct ld_meter *meter;
    struct ld_memo_entry *slots; /* a hash table, at most half full */
    size_t capacity;
    size_t count;
    struct ld_arena arena;
};

/* The note's slot, or the empty one where it belongs. */
static inline struct ld_memo_entry *ld_memo_slot(const struct ld_memo *memo, const void *owner,
                                                 uint64_t key) {
    uint64_t hash = (key ^ (uintptr_t)owner << 17) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    size_t slot = hash >> (64 - __builtin_ctzll(memo->capacity));
    while (memo->slots[slot].owner != NULL &&
           (memo->slots[slot].owner != owner || memo->slots[slot].key != key)) {
        slot = (slot + 1) & (memo->capacity - 1);
    }
    return &memo->slots[slot];
}

/* Leaves the value alone when there is no such note. */
static inline bool ld_memo_find(const struct ld_memo *memo, const void *owner, uint64_t key,
                                uint64_t *value) {
    const struct ld_memo_entry *note = memo->count == 0 ? NULL : ld_memo_slot(memo, owner, key);
    if (note == NULL || note->owner == NULL) {
        return false;
    }
    *value = note->value;
    return true;
}

/* Returns the value. It is not kept once the meter has failed. */
uint64_t ld_memo_put(struct ld_memo *memo, const void *owner, uint64_t key, uint64_t value);

/* Zeroed memory that lasts as long as the memo, or NULL once the meter has failed. */
void *ld_memo_allocate(struct ld_memo *memo, size_t count, size_t item_size);

/* The memory whose address is an entry's value, or NULL. */
void *ld_memo_find_memory(const struct ld_memo *memo, const void *owner, uint64_t key);

/* Empties them, and refunds the table to the meter. */
void ld_memo_free(struct ld_memo *memo);
