/* Finds each earlier place where a sequence's last tokens occurred, and what followed them there.
 * It takes time in proportion to the sequence, however repetitive that is. */
#pragma once

#include "sampling/draw.h"

struct ld_repeat {
    uint32_t length; /* of the run that matches the last tokens */
    uint32_t next;   /* the token that would extend it */
};

struct ld_repeats {
    struct ld_recent recent;
    uint32_t shortest;
    uint32_t longest;
    uint32_t shift; /* how far back the last place was */
    /* The match that reaches furthest back, as distances from the end. */
    uint32_t box_start;
    uint32_t box_end;
    uint16_t lengths[LD_MAX_REPEAT]; /* by shift */
};

/* Runs below `shortest` are passed over, and longer ones count as `longest`, which is at most
 * LD_MAX_REPEAT. */
void ld_repeats_start(struct ld_repeats *repeats, struct ld_recent recent, uint32_t shortest,
                      uint32_t longest);
bool ld_repeats_next(struct ld_repeats *repeats, struct ld_repeat *repeat);
