#include "sampling/cpu/candidates.h"

#include <math.h>

/* The logit at which a running sum, from the likeliest down, reaches a target. */
struct edge {
    float logit;
    uint64_t units_above; /* the mass of those strictly above it */
};

/* Bisects the floats from `floor` to the view's peak. Each probe moves a bound on to a logit that
 * is in the list, so about log2(count) probes are enough, and 32 always are. */
static struct edge find_edge(const struct ld_view *view, const float *logits, const float *weights,
                             uint32_t count, float floor, double target) {
    int64_t low = ld_ordinal(floor);
    int64_t high = ld_ordinal(view->peak);
    uint64_t units_above = 0;
    while (low < high) {
        int64_t pivot = high - (high - low) / 2;
        struct ld_split split = view->kernels->split(logits, weights, count, ld_float_at(pivot));
        if (ld_mass(split.units) >= target) {
            int64_t lowest = ld_ordinal(split.lowest_above);
            low = lowest > pivot ? lowest : pivot;
        } else {
            int64_t highest = ld_ordinal(split.highest_below);
            high = highest < pivot ? highest : pivot - 1;
            units_above = split.units;
        }
    }
    return (struct edge){ld_float_at(low), units_above};
}

static struct ld_cut find_cut(const struct ld_candidates *list, const struct ld_view *view,
                              const float *weights, double target) {
    float lowest = view->kernels->split(list->logits, NULL, list->count, -FLT_MAX).lowest_above;
    struct edge edge = find_edge(view, list->logits, weights, list->count, lowest, target);
    uint64_t units = edge.units_above;
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->logits[i] == edge.logit) {
            units += ld_units(weights ? weights[i] : 1);
            if (ld_mass(units) >= target) {
                return (struct ld_cut){edge.logit, list->tokens[i]};
            }
        }
    }
    return ld_cut_at(edge.logit);
}

void ld_candidates_pad(struct ld_candidates *list) {
    for (uint32_t i = list->count; i % LD_STRIPE != 0; i++) {
        list->logits[i] = -INFINITY;
    }
}

static void trim(struct ld_candidates *list, struct ld_cut cut) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        float logit = list->logits[count] = list->logits[i];
        uint32_t token = list->tokens[count] = list->tokens[i];
        count += ld_cut_keeps(cut, logit, token);
    }
    list->count = count;
    ld_candidates_pad(list);
}

static void add_block(struct ld_candidates *list, const struct ld_view *view, uint32_t block,
                      float floor) {
    struct ld_block room;
    list->count += view->kernels->gather(ld_view_block(view, block, &room), block * LD_BLOCK, floor,
                                         list->logits + list->count, list->tokens + list->count);
}

void ld_candidates_gather(struct ld_candidates *list, const struct ld_view *view,
                          struct ld_cut cut) {
    list->count = 0;
    uint32_t blocks[LD_MAX_BLOCKS];
    uint32_t block_count = ld_view_blocks_from(view, cut.logit, blocks);
    for (uint32_t i = 0; i < block_count; i++) {
        add_block(list, view, blocks[i], cut.logit);
    }
    ld_candidates_pad(list);
    if (cut.last_tie != UINT32_MAX) {
        trim(list, cut);
    }
}

static struct ld_cut trim_to_top(struct ld_candidates *list, const struct ld_view *view,
                                 uint32_t k) {
    ld_candidates_pad(list);
    struct ld_cut cut = find_cut(list, view, NULL, k);
    trim(list, cut);
    /* A row that has changed since its scan can have any number above its peak. */
    if (list->count > k) {
        list->count = k;
        ld_candidates_pad(list);
    }
    return cut;
}

float ld_candidates_floor(const struct ld_view *view, uint32_t k) {
    if (k > view->block_count) {
        return -FLT_MAX;
    }
    return find_edge(view, view->peaks, NULL, view->block_count, -FLT_MAX, k).logit;
}

float ld_candidates_floor_by_mass(const struct ld_view *view, const float *weights, double mass) {
    return ld_mass_above(view, view->peaks, weights, view->block_count, -FLT_MAX) < mass
               ? -FLT_MAX
               : find_edge(view, view->peaks, weights, view->block_count, -FLT_MAX, mass).logit;
}

struct ld_cut ld_candidates_gather_top(struct ld_candidates *list, const struct ld_view *view,
                                       uint32_t k) {
    float floor = ld_candidates_floor(view, k);
    list->count = 0;
    uint32_t blocks[LD_MAX_BLOCKS];
    uint32_t block_count = ld_view_blocks_from(view, floor, blocks);
    for (uint32_t i = 0; i < block_count; i++) {
        if (view->peaks[blocks[i]] < floor) {
            continue;
        }
        add_block(list, view, blocks[i], floor);
        if (list->count > 2 * k + LD_BLOCK) {
            /* Later tokens lose ties, so they must now beat the k-th. */
            floor = ld_float_after(trim_to_top(list, view, k).logit);
        }
    }
    return trim_to_top(list, view, k);
}

double ld_candidates_weigh(struct ld_candidates *list, const struct ld_view *view,
                           double temperature) {
    view->kernels->weigh(list->logits, (list->count + LD_STRIPE - 1) / LD_STRIPE * LD_STRIPE,
                         ld_weighing_at(view->peak, temperature), list->weights);
    return ld_mass_above(view, list->logits, list->weights, list->count, -FLT_MAX);
}

struct ld_cut ld_candidates_cut_at_mass(const struct ld_candidates *list,
                                        const struct ld_view *view, double mass) {
    return find_cut(list, view, list->weights, mass);
}
