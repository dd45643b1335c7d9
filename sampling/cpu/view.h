/* A row as some stage sees it: with patched logits in place of those sent, and -inf for tokens that
 * are not allowed. The row itself is never copied. One pass finds the peak of each block, and later
 * stages read again only the blocks whose peak is high enough to matter.
 *
 * The row may change between those reads. That can spoil a result, but nothing else. */
#pragma once

#include <math.h>

#include "sampling/cpu/kernels/kernels.h"
#include "sampling/cpu/sampler.h"
#include "sampling/number.h"

#define LD_MAX_BLOCKS (LD_MAX_WIDTH / LD_BLOCK)

/* All are indexed by token, and reach to the end of the last block. */
struct ld_patches {
    uint32_t *bits;
    float *logits; /* meaningful where the bit is set */
    /* Room for a count of each of some tokens, while the patches are made. */
    uint32_t *counted;
    uint32_t *counts;
};

struct ld_view {
    const struct ld_kernels *kernels;
    struct ld_row row;
    const uint32_t *allowed;          /* bits, or NULL for all */
    const struct ld_patches *patches; /* or NULL */
    uint32_t block_count;
    /* One for each block, then -inf to a multiple of LD_BLOCK. NaN where it is not known, and after
     * a scan where the block holds a NaN. */
    float *peaks;
    float peak; /* of the whole view; NaN until a scan */
};

/* Room for a block that cannot be read where it lies. */
struct ld_block {
    _Alignas(64) float logits[LD_BLOCK];
};

static inline uint32_t ld_blocks_for(uint32_t count) {
    return (count + LD_BLOCK - 1) / LD_BLOCK;
}

static inline bool ld_bit(const uint32_t *bits, uint32_t token) {
    return bits[token / 32] >> (token % 32) & 1;
}

static inline void ld_set_bit(uint32_t *bits, uint32_t token) {
    bits[token / 32] |= UINT32_C(1) << (token % 32);
}

static inline void ld_clear_bit(uint32_t *bits, uint32_t token) {
    bits[token / 32] &= ~(UINT32_C(1) << (token % 32));
}

static inline const char *ld_row_address(struct ld_row row, uint32_t token, size_t logit_size) {
    return row.blocks == NULL
               ? (const char *)row.logits + logit_size * token
               : (const char *)row.blocks[token / LD_BLOCK] + logit_size * (token % LD_BLOCK);
}

static inline float ld_row_logit(struct ld_row row, uint32_t token) {
    if (row.format == LD_F32) {
        float logit;
        memcpy(&logit, ld_row_address(row, token, sizeof logit), sizeof logit);
        return logit;
    }
    uint16_t half;
    memcpy(&half, ld_row_address(row, token, sizeof half), sizeof half);
    return row.format == LD_F16 ? ld_f16_value(half) : ld_bf16_value(half);
}

static inline float ld_view_logit(const struct ld_view *view, uint32_t token) {
    if (view->allowed != NULL && !ld_bit(view->allowed, token)) {
        return -INFINITY;
    }
    return view->patches != NULL && ld_bit(view->patches->bits, token)
               ? view->patches->logits[token]
               : ld_row_logit(view->row, token);
}

/* The mass of the logits from `floor` up in a padded list. Without `weights`, each weighs 1. */
static inline double ld_mass_above(const struct ld_view *view, const float *logits,
                                   const float *weights, uint32_t count, float floor) {
    return ld_mass(view->kernels->split(logits, weights, count, floor).units);
}

/* A view whose peaks are not known yet. */
struct ld_view ld_view_of(const struct ld_kernels *kernels, struct ld_row row,
                          const uint32_t *allowed, float *peaks);
/* Part of a view of the whole row. It takes over the peaks of the blocks that lose nothing. */
struct ld_view ld_view_within(const struct ld_view *whole, const uint32_t *allowed, float *peaks);

/* Returns the block's logits, which are in the row or in `room`. */
const void *ld_view_block(const struct ld_view *view, uint32_t block, struct ld_block *room);

/* Lists the blocks of a scanned view whose peak is at or above `floor`, and returns how many. */
uint32_t ld_view_blocks_from(const struct ld_view *view, float floor,
                             uint32_t blocks[LD_MAX_BLOCKS]);

/* Finds the peaks that are not known. */
void ld_view_scan(struct ld_view *view);
/* The same, and returns the sum of exp((logit - peak) / temperature) from the same pass. */
double ld_view_scan_mass(struct ld_view *view, double temperature);
/* The same for a view of the whole row, at temperature 1. While it has each block at hand, it also
 * finds the unknown peaks of `part`, a view of that row without patches. */
double ld_view_scan_both(struct ld_view *whole, struct ld_view *part);

/* Whether a scanned view can be sampled. A bad logit's token goes in `*culprit`. */
enum ld_sample_status ld_view_check(const struct ld_view *view, uint32_t *culprit);
