/* Open addressing with linear probing, at most half full. */
#include "base/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t seed;

/* The kernel hands every process 16 random bytes. libc keeps secrets made from them, so the seed is
 * their hash. */
__attribute__((constructor)) static void choose_seed(void) {
    seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16); /* NOLINT(performance-*) */
}

uint64_t ld_hash(const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

static void place(struct ld_table *table, struct ld_table_slot entry) {
    size_t last = table->capacity - 1;
    size_t slot = entry.hash & last;
    while (table->slots[slot].hash != 0) {
        slot = (slot + 1) & last;
    }
    table->slots[slot] = entry;
    table->count++;
}

static bool grow(struct ld_table *table) {
    struct ld_table larger = {.capacity = table->capacity == 0 ? 16 : table->capacity * 2};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (larger.slots == NULL) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].hash != 0) {
            place(&larger, table->slots[i]);
        }
    }
    free(table->slots);
    *table = larger;
    return true;
}

bool ld_table_insert(struct ld_table *table, uint64_t hash, uint64_t value) {
    if (table->count * 2 >= table->capacity && !grow(table)) {
        return false;
    }
    place(table, (struct ld_table_slot){ld_table_probe(table, hash).hash, value});
    return true;
}

/* Moves back each later entry of the run that the hole would hide from its probes. */
static void close_hole(struct ld_table *table, size_t hole) {
    size_t last = table->capacity - 1;
    for (size_t slot = (hole + 1) & last; table->slots[slot].hash != 0; slot = (slot + 1) & last) {
        size_t home = table->slots[slot].hash & last;
        if (((slot - home) & last) >= ((slot - hole) & last)) {
            table->slots[hole] = table->slots[slot];
            hole = slot;
        }
    }
    table->slots[hole].hash = 0;
    table->count--;
}

void ld_table_remove(struct ld_table *table, uint64_t hash, uint64_t value) {
    struct ld_probe probe = ld_table_probe(table, hash);
    while (ld_table_next(table, &probe)) {
        if (probe.value == value) {
            close_hole(table, probe.slot);
            return;
        }
    }
}

void ld_table_free(struct ld_table *table) {
    free(table->slots);
    *table = (struct ld_table){0};
}
