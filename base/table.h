/* A hash table of 64-bit values, which are indexes or pointers into storage that the caller owns.
 * It keeps each value's hash and no key: a lookup visits the values with a given hash, and the
 * caller compares.
 *
 *     struct ld_probe probe = ld_table_probe(&table, hash);
 *     while (ld_table_next(&table, &probe)) { if (matches(probe.value)) ... } */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ld_table_slot {
    uint64_t hash; /* 0 when the slot is empty */
    uint64_t value;
};

/* All zeros is an empty table. */
struct ld_table {
    struct ld_table_slot *slots;
    size_t capacity;
    size_t count;
};

struct ld_probe {
    uint64_t hash;
    size_t slot;
    uint64_t value;
};

/* Seeded anew in each process, so that no input can be made to collide. No result may depend on
 * the order of hashes. */
uint64_t ld_hash(const void *bytes, size_t size);

static inline struct ld_probe ld_table_probe(const struct ld_table *table, uint64_t hash) {
    hash |= UINT64_C(1) << 63;
    return (struct ld_probe){.hash = hash, .slot = (hash - 1) & (table->capacity - 1)};
}

static inline bool ld_table_next(const struct ld_table *table, struct ld_probe *probe) {
    while (table->capacity != 0) {
        probe->slot = (probe->slot + 1) & (table->capacity - 1);
        const struct ld_table_slot *slot = &table->slots[probe->slot];
        if (slot->hash == probe->hash) {
            probe->value = slot->value;
            return true;
        }
        if (slot->hash == 0) {
            break;
        }
    }
    return false;
}

/* The value that a probe found, when it is a pointer. */
static inline void *ld_probe_pointer(const struct ld_probe *probe) {
    return (void *)(uintptr_t)probe->value; /* NOLINT(performance-no-int-to-ptr) */
}

/* Returns false, having changed nothing, when memory runs out. */
bool ld_table_insert(struct ld_table *table, uint64_t hash, uint64_t value);
/* Does nothing when the table lacks the value. */
void ld_table_remove(struct ld_table *table, uint64_t hash, uint64_t value);
void ld_table_free(struct ld_table *table);
