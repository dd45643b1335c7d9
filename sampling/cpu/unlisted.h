/* What can be said of the allowed tokens that a sparse row leaves out. */
#pragma once

#include "sampling/cpu/listed.h"

struct ld_unlisted_range {
    double least;
    double most;
};

struct ld_unlisted {
    const struct ld_listed *listed;
    bool raised; /* bias or a penalty may raise one of them */
    /* Those that bias or penalties change are then in the sampler's patches, with their caps. */
    bool refined;
    float level;   /* the cap of the others, or -inf if there are none */
    float ceiling; /* the highest of all the caps */
};

/* One cap for all of them. That is usually enough, and is exact without bias and penalties. */
struct ld_unlisted ld_unlisted_find(const struct ld_listed *listed);
/* Gives its own cap to each that bias or penalties change, at a cost in proportion to those. */
void ld_unlisted_refine(struct ld_unlisted *unlisted);

/* The adjusted row, with each of them at its cap. It counts as scanned, though some blocks' peaks
 * are only upper bounds. The highest logit that is listed must be above the ceiling. */
struct ld_view ld_unlisted_at_caps(const struct ld_unlisted *unlisted);

/* The highest that an unlisted one of `tokens` (bits, or NULL for all) can be as sent. */
float ld_unlisted_raw_peak(const struct ld_listed *listed, const uint32_t *tokens);

/* Whether the log-sum-exp is precise, and fits with the highest of the listed logits as sent. */
bool ld_listing_normalises(struct ld_listing listing, float raw_peak);

/* Bounds the sum of exp((logit - peak) / temperature) over their adjusted logits. `peak` is above
 * the ceiling. It ends the life of whatever the sampler has kept. */
struct ld_unlisted_range ld_unlisted_mass(const struct ld_unlisted *unlisted, float peak,
                                          double temperature);
