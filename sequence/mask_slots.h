/* Which masks the receiver of plans holds already. It keeps the last mask that came for each slot,
 * so a mask that repeats is named by its slot alone. This side is a set-associative cache of their
 * keys, which replaces the least recently used. */
#pragma once

#include "sequence/plan.h"

#define LD_MASK_SLOTS 1024

/* All zeros is an empty one, and free(slots.entries) releases one. */
struct ld_mask_slots {
    struct ld_mask_slot_entry *entries;
    uint64_t uses;
};

struct ld_mask_slot {
    uint32_t number;
    bool is_new; /* the receiver must now get the mask's bits */
};

/* Returns false when memory runs out. */
bool ld_mask_slots_assign(struct ld_mask_slots *slots, const struct ld_keyed_mask *mask,
                          struct ld_mask_slot *slot);
