/* A run of whitespace before another recogniser, for a walk that then makes no states for the run.
 */
#pragma once

#include "mask/recogniser.h"

#define LD_WHITESPACE " \t\n\r"
#define LD_MOST_GAP 32

struct ld_gap {
    struct ld_recogniser recogniser;
    uint32_t room; /* at most LD_MOST_GAP */
    struct ld_recogniser *next;
    ld_state after; /* of `next`; unless there is no room, it takes no whitespace */
};

struct ld_gap ld_gap_before(uint32_t room, struct ld_recogniser *next, ld_state after);

/* Adds what a walk of all tokens would, without visiting the many that are whitespace alone. */
void ld_gap_add_tokens(struct ld_gap *gap, struct ld_mask_builder *builder);
