/* The client's copies of logits that the caller may overwrite. An unanswered row can be needed
 * again at any time: whole, after a refusal, or on another replica. */
#pragma once

#include "library/backend.h"

/* Where a row's logits lie. They are copied as late as can be, so that the service works on a
 * step's first rows while the last are copied. */
struct ld_row_logits {
    const uint8_t *start;
    uint32_t stride;   /* in values, between a search's rows */
    uint8_t *due_copy; /* where they are yet to be copied to, or NULL */
};

/* Writes the row's logits end to end. */
void ld_logits_pack(const struct ld_row_logits *logits, const struct ld_pending_row *row,
                    uint8_t *packed);
/* Makes any copy that is due, and points at that. */
void ld_logits_keep(struct ld_row_logits *logits, const struct ld_pending_row *row);

/* Room for the rows of one step. */
struct ld_copy {
    size_t size;
    size_t rows; /* references */
    uint8_t bytes[];
};

/* Idle ones, which spare a steady engine the faults of fresh pages. All zeros has none. */
struct ld_copies {
    struct ld_copy *idle[4];
    size_t count;
};

/* With no reference. Returns NULL when memory runs out. */
struct ld_copy *ld_copy_take(struct ld_copies *copies, size_t size);
/* Drops a reference. Takes NULL too. */
void ld_copy_release(struct ld_copies *copies, struct ld_copy *copy);
void ld_copies_free(struct ld_copies *copies);
