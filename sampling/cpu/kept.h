/* The tokens that the stages so far have kept, as a view.
 *
 * The first cut copies what it keeps to a short row of its own, in order of id. Later stages see a
 * view of that row, so they cost little, and each is written once for both. */
#pragma once

#include "sampling/cpu/cut.h"
#include "sampling/cpu/scratch.h"

struct ld_kept {
    struct ld_sampler *sampler;
    const struct ld_view *whole;
    struct ld_view view; /* scanned */
    bool is_short;       /* its tokens are then places in the sampler's `kept_tokens` */
    /* Above -inf, `whole` lacks tokens that may be as high as this, and no cut has passed them. */
    float ceiling;
};

struct ld_kept ld_kept_all(struct ld_sampler *sampler, const struct ld_view *whole, float ceiling);

/* Both take the sampler's candidates, which were gathered from the view, and return false if no
 * token is left. The first also does if `floor`, where the gathering stopped, is within reach of
 * the tokens that the view lacks. */
bool ld_kept_narrow(struct ld_kept *kept, float floor);
bool ld_kept_drop(struct ld_kept *kept);

/* The same set as a view of the whole row. It lasts until the sampler next keeps anything. */
struct ld_view ld_kept_by_token(const struct ld_kept *kept);
