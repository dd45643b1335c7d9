/* A stream's sequences by number. A slot is a sequence's place in line: it exists from the moment
 * the open arrives, before the sequence does, and its operations run one at a time in order. */
#pragma once

#include "base/table.h"
#include "service/batch/operation.h"

#define LD_MAX_SEQUENCES 65536 /* on one stream */

struct ld_sequence_slot {
    uint64_t id;
    struct ld_session *session;
    struct ld_sequence *sequence; /* NULL until it has opened */
    struct ld_error refusal;      /* why it never will */
    struct ld_operations waiting;
    bool busy;   /* an operation has its turn, or the fork that fills it is still to run */
    bool closed; /* its number is free again, and it goes once it is idle */
    atomic_bool cancelled;
    bool compiling; /* its open is on the compile threads, or ready for them */
    struct ld_operation prepare;
    LIST_ENTRY(ld_sequence_slot) link;
};

/* All zeros is empty. */
struct ld_slots {
    struct ld_table by_id;
    LIST_HEAD(, ld_sequence_slot) all; /* closed ones too */
};

/* A slot that has no number, and so is closed from the start. Returns NULL on failure. */
struct ld_sequence_slot *ld_slots_add_closed(struct ld_slots *slots, struct ld_error *error);
/* Returns NULL on failure. */
struct ld_sequence_slot *ld_slots_add(struct ld_slots *slots, uint64_t id, struct ld_error *error);
/* Returns NULL with LD_UNKNOWN_SEQUENCE. */
struct ld_sequence_slot *ld_slots_find(const struct ld_slots *slots, uint64_t id,
                                       struct ld_error *error);
void ld_slots_close(struct ld_slots *slots, struct ld_sequence_slot *slot);
/* Frees a closed, idle slot with its sequence. */
void ld_slot_free(struct ld_sequence_slot *slot);
