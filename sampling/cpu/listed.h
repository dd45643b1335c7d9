/* The tokens that a sparse row lists, as short rows in order of id. A token's place in that order
 * stands in for its id there, which settles ties as the ids would. Only noise needs the real ids.
 */
#pragma once

#include "sampling/cpu/scratch.h"
#include "sampling/cpu/sparse.h"

struct ld_listed {
    struct ld_sampler *sampler;
    const struct ld_draw *draw;
    struct ld_listing listing;
    const uint32_t *allowed; /* the draw's, as bits, or NULL for all */
    const uint32_t *tokens;  /* ascending */
    uint32_t count;
    const uint32_t *known; /* bits of those that are allowed */
    uint32_t known_count;
    struct ld_view adjusted; /* the short row after the mask, bias and penalties; scanned */
};

struct ld_listed ld_listed_find(struct ld_sampler *sampler, const struct ld_draw *draw,
                                struct ld_listing listing);

/* A view of `count` logits that have room to the end of their last block; not scanned. */
struct ld_view ld_short_view(const struct ld_sampler *sampler, float *logits, uint32_t count,
                             float *peaks);

/* The short row of the logits as sent, with -inf for those outside `within` (bits, or NULL for
 * all); not scanned. It lasts until the sampler next keeps anything. */
struct ld_view ld_listed_raw(const struct ld_listed *listed, const uint32_t *within);

/* Lays the adjusted logits over a view of the whole row that has the sampler's patches. It then
 * counts as scanned, if the view's peaks bound its other logits, and those lie below the highest
 * that is listed. */
void ld_listed_lay_over(const struct ld_listed *listed, struct ld_view *whole);
/* A scanned view of the whole row that has only the adjusted logits, so that sums over it round as
 * the whole row's do. It writes the listed tokens' logits in the sampler's patches. */
struct ld_view ld_listed_by_token(const struct ld_listed *listed);

/* A cut of a short row, as one of the whole row. */
static inline struct ld_cut ld_listed_cut(const struct ld_listed *listed, struct ld_cut cut) {
    return cut.last_tie < listed->count ? (struct ld_cut){cut.logit, listed->tokens[cut.last_tie]}
                                        : ld_cut_at(cut.logit);
}
