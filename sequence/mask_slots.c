#include "sequence/mask_slots.h"

enum {
    WAYS = 8,
    /* Masks of more than 262,144 tokens get fewer slots, so that a receiver holds no more. */
    MOST_WORDS = 8 << 20,
};

struct ld_mask_slot_entry {
    struct ld_key key;
    uint64_t last_use; /* 0 while it is empty */
};

bool ld_mask_slots_assign(struct ld_mask_slots *slots, const struct ld_keyed_mask *mask,
                          struct ld_mask_slot *slot) {
    if (slots->entries == NULL) {
        slots->entries = calloc(LD_MASK_SLOTS, sizeof *slots->entries);
    }
    if (slots->entries == NULL) {
        return false;
    }
    uint32_t room = MOST_WORDS / mask->word_count;
    uint32_t sets = (room < LD_MASK_SLOTS ? room : LD_MASK_SLOTS) / WAYS;
    uint32_t first = (uint32_t)(mask->key.words[0] % sets) * WAYS;
    *slot = (struct ld_mask_slot){first, true};
    for (uint32_t number = first; slot->is_new && number < first + WAYS; number++) {
        const struct ld_mask_slot_entry *entry = &slots->entries[number];
        slot->is_new = entry->last_use == 0 || !ld_key_equal(entry->key, mask->key);
        if (!slot->is_new || entry->last_use < slots->entries[slot->number].last_use) {
            slot->number = number;
        }
    }
    slots->entries[slot->number] = (struct ld_mask_slot_entry){mask->key, ++slots->uses};
    return true;
}
