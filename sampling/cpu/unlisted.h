/* What can be said of the allowed tokens that a sparse row leaves out. */
#pragma once

#include "sampling/cpu/scratch.h"
#include "sampling/cpu/sparse.h"

struct ld_range {
    double least;
    double most;
};

/* A sparse draw. Bias and penalties never reverse the order of two values of one token's logit, so
 * the adjusted view is exact for the listed tokens, and an upper bound for the others. */
struct ld_sparse {
    struct ld_sampler *sampler;
    const struct ld_draw *draw;
    struct ld_listing listing;
    double temperature;
    struct ld_view adjusted; /* not scanned */
};

/* The listed tokens of a view, or the others; not scanned. One part lasts until the next. */
struct ld_view ld_sparse_part(const struct ld_sparse *sparse, const struct ld_view *view,
                              bool listed);
/* The listed ones of `tokens` (bits, or NULL for all), with the logits as sent. */
struct ld_view ld_sparse_raw_part(const struct ld_sparse *sparse, const uint32_t *tokens);

/* The highest that an unlisted one of `tokens` can be under `patches`. Either may be NULL. */
float ld_unlisted_peak(const struct ld_sparse *sparse, const uint32_t *tokens,
                       const struct ld_patches *patches);

/* Whether the log-sum-exp is precise, and fits with the highest of the listed logits as sent. */
bool ld_listing_normalises(struct ld_listing listing, float raw_peak);

/* Bounds the sum of exp((logit - peak) / temperature) over the adjusted logits of the allowed
 * tokens that are not listed. `peak` is above all of those. */
struct ld_range ld_unlisted_mass(const struct ld_sparse *sparse, float peak);
