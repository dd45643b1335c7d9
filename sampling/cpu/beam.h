/* The arithmetic of beam search: the best continuations over the rows of several beams. */
#pragma once

#include "sampling/cpu/sampler.h"

struct ld_continuation {
    double score;
    uint32_t parent;
    uint32_t token;
};

/* The best `capacity` so far. Ties go to the lower parent, then to the lower token. */
struct ld_shortlist {
    struct ld_continuation *items;
    uint32_t capacity;
    uint32_t count;
};

struct ld_beam {
    uint32_t index; /* beams are offered in ascending order of this */
    double score;
    bool normalise_after_mask;
};

/* Offers each allowed token of the draw's row, after bias and penalties; the other parameters are
 * not read. A beam with nothing allowed offers nothing. Allocates nothing.
 *
 * Returns false, and the token, for a NaN or +inf that counts. */
bool ld_shortlist_offer(struct ld_shortlist *list, struct ld_sampler *sampler,
                        const struct ld_draw *draw, struct ld_beam beam, uint32_t *culprit);

/* Puts the best first. Nothing may be offered afterwards. */
void ld_shortlist_sort(struct ld_shortlist *list);

/* score / length^penalty, the same on every machine. */
double ld_length_penalised(double score, uint32_t length, double penalty);
