#include "service/batch/slots.h"

#include <inttypes.h>

static uint64_t hash_of(uint64_t id) {
    return ld_hash(&id, sizeof id);
}

static struct ld_sequence_slot *look_up(const struct ld_slots *slots, uint64_t id) {
    struct ld_probe probe = ld_table_probe(&slots->by_id, hash_of(id));
    while (ld_table_next(&slots->by_id, &probe)) {
        struct ld_sequence_slot *slot = ld_probe_pointer(&probe);
        if (slot->id == id) {
            return slot;
        }
    }
    return NULL;
}

struct ld_sequence_slot *ld_slots_add_closed(struct ld_slots *slots, struct ld_error *error) {
    struct ld_sequence_slot *slot = calloc(1, sizeof *slot);
    if (slot == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    slot->closed = true;
    STAILQ_INIT(&slot->waiting);
    atomic_init(&slot->cancelled, false);
    LIST_INSERT_HEAD(&slots->all, slot, link);
    return slot;
}

struct ld_sequence_slot *ld_slots_add(struct ld_slots *slots, uint64_t id, struct ld_error *error) {
    if (look_up(slots, id) != NULL) {
        ld_error_set(error, LD_INVALID_ARGUMENT,
                     "sequence %" PRIu64 " is open already; close it, or use another number", id);
        return NULL;
    }
    if (slots->by_id.count == LD_MAX_SEQUENCES) {
        ld_error_set(error, LD_LIMIT_EXCEEDED,
                     "this stream has the limit of %d open sequences; close some",
                     LD_MAX_SEQUENCES);
        return NULL;
    }
    struct ld_sequence_slot *slot = ld_slots_add_closed(slots, error);
    if (slot == NULL) {
        return NULL;
    }
    if (!ld_table_insert(&slots->by_id, hash_of(id), (uintptr_t)slot)) {
        ld_slot_free(slot);
        ld_out_of_memory(error);
        return NULL;
    }
    slot->id = id;
    slot->closed = false;
    return slot;
}

struct ld_sequence_slot *ld_slots_find(const struct ld_slots *slots, uint64_t id,
                                       struct ld_error *error) {
    struct ld_sequence_slot *slot = look_up(slots, id);
    if (slot == NULL) {
        ld_error_set(error, LD_UNKNOWN_SEQUENCE, "no sequence %" PRIu64 " is open on this stream",
                     id);
    }
    return slot;
}

void ld_slots_close(struct ld_slots *slots, struct ld_sequence_slot *slot) {
    if (!slot->closed) {
        ld_table_remove(&slots->by_id, hash_of(slot->id), (uintptr_t)slot);
        slot->closed = true;
    }
}

void ld_slot_free(struct ld_sequence_slot *slot) {
    LIST_REMOVE(slot, link);
    ld_sequence_free(slot->sequence);
    free(slot);
}
