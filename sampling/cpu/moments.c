#include "sampling/cpu/moments.h"

#include <math.h>

#include "sampling/elementary.h"

/* A view of a list has no peaks. */
static bool is_empty(const struct ld_view *view, uint32_t block) {
    return view->peaks != NULL && view->peaks[block] == -INFINITY;
}

struct ld_uncertainty ld_uncertainty_of(const struct ld_view *view, double temperature) {
    struct ld_weighing weighing = ld_weighing_at(view->peak, temperature);
    struct ld_block room;
    double mass = 0;
    double moment = 0;
    for (uint32_t block = 0; block < view->block_count; block++) {
        if (is_empty(view, block)) {
            continue;
        }
        struct ld_moment sum;
        view->kernels->moment(ld_view_block(view, block, &room), &weighing, &sum);
        mass += sum.mass;
        moment += sum.moment;
    }
    if (!(mass >= 1 && mass < INFINITY && moment <= 0 && moment > -INFINITY)) {
        return (struct ld_uncertainty){1, 0, 0};
    }
    /* Banned tokens weigh 2^-120, not 0, which a lone token's entropy would show. */
    double mean = moment < -0x1p-80 ? moment / mass * LD_LN_2 : 0;
    return (struct ld_uncertainty){mass, mean, ld_log(mass) - mean};
}

static uint64_t units_from(const struct ld_view *view, const void *block,
                           const struct ld_weighing *weighing, float floor) {
    if (floor == -FLT_MAX) {
        return view->kernels->units(block, weighing);
    }
    struct ld_block logits;
    struct ld_block weights;
    memcpy(logits.logits, block, sizeof logits.logits);
    view->kernels->weigh(logits.logits, LD_BLOCK, *weighing, weights.logits);
    return view->kernels->split(logits.logits, weights.logits, LD_BLOCK, floor).units;
}

double ld_mass_from(const struct ld_view *view, double temperature, float floor) {
    struct ld_weighing weighing = ld_weighing_at(view->peak, temperature);
    struct ld_block room;
    uint64_t units = 0;
    for (uint32_t block = 0; block < view->block_count; block++) {
        if (view->peaks[block] >= floor) {
            units += units_from(view, ld_view_block(view, block, &room), &weighing, floor);
        }
    }
    return fmax(ld_mass(units), 1);
}

struct ld_spread ld_spread_of(const struct ld_view *view) {
    struct ld_block room;
    uint32_t count = 0;
    double sum = 0;
    double squares = 0;
    for (uint32_t block = 0; block < view->block_count; block++) {
        if (is_empty(view, block)) {
            continue;
        }
        struct ld_powers powers;
        view->kernels->powers(ld_view_block(view, block, &room), view->peak, &powers);
        count += (uint32_t)powers.count;
        sum += powers.sum;
        squares += powers.squares;
    }
    if (count == 0 || !(squares < INFINITY)) {
        return (struct ld_spread){count, INFINITY};
    }
    double variance = squares / count - (sum / count) * (sum / count);
    /* IEEE 754 fixes every bit of a square root. */
    return (struct ld_spread){count, variance > 0 ? sqrt(variance) : 0};
}
