/* Each token that is left out has a cap. Bias and penalties never reverse the order of two values
 * of one logit, so that is what they make of the row's bound, or the adjusted bound if it is lower.
 * With a bound of 2, a token with a bias of 3 has a cap of 5, and the untouched ones have 2. One
 * cap for all, the highest that any could have, is tried first, since it takes no pass over the
 * history. The row of caps is never written out: its blocks are all one, under a few patches.
 *
 * The log-sum-exp tells what these tokens weigh together at temperature 1. At any other, they weigh
 * something between two extremes: all of that in a few tokens at the cap, or all of it spread
 * evenly. */
#include "sampling/cpu/unlisted.h"

#include <math.h>

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/members.h"
#include "sampling/cpu/raised.h"
#include "sampling/elementary.h"

/* The protocol's 4e-6 for the log-sum-exp, and 1e-6 for the sum of the listed weights. */
#define SHARE_MARGIN 5e-6
/* Beyond this, a float64 is too coarse for that margin. */
#define LARGEST_LOG_SUM_EXP 1e9
/* Above the logarithm of the widest row. */
#define MOST_OVER_PEAK 15

static uint32_t words_for(uint32_t width) {
    return (width + 31) / 32;
}

static float lower(float a, float b) {
    return a < b ? a : b;
}

static float higher(float a, float b) {
    return a > b ? a : b;
}

static void fill(float *values, uint32_t count, float value) {
    for (uint32_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

/* Word `i` of those of `tokens` (bits, or NULL for all) that are not among `others`. */
static uint32_t word_without(const uint32_t *tokens, const uint32_t *others, uint32_t width,
                             uint32_t i) {
    uint32_t all = i < width / 32 ? UINT32_MAX : (UINT32_C(1) << width % 32) - 1;
    return (tokens == NULL ? all : tokens[i]) & ~others[i];
}

static bool any_without(const uint32_t *tokens, const uint32_t *others, uint32_t width) {
    for (uint32_t i = 0; i < words_for(width); i++) {
        if (word_without(tokens, others, width, i) != 0) {
            return true;
        }
    }
    return false;
}

float ld_unlisted_raw_peak(const struct ld_listed *listed, const uint32_t *tokens) {
    return any_without(tokens, listed->listing.listed, listed->draw->row.width)
               ? listed->listing.bound
               : -INFINITY;
}

static bool is_unlisted(const struct ld_listed *listed, uint32_t token) {
    return !ld_bit(listed->listing.listed, token) &&
           (listed->allowed == NULL || ld_bit(listed->allowed, token));
}

static bool any_unlisted(const struct ld_listed *listed) {
    const struct ld_draw *draw = listed->draw;
    return draw->allowed.ids != NULL
               ? draw->allowed.id_count > listed->known_count
               : any_without(listed->allowed, listed->listing.listed, draw->row.width);
}

struct ld_unlisted ld_unlisted_find(const struct ld_listed *listed) {
    struct ld_sampler *sampler = listed->sampler;
    struct ld_listing listing = listed->listing;
    uint32_t count = ld_list_raised(listed->draw, sampler->kept_bits, sampler->kept_tokens);
    bool raised = false;
    for (uint32_t i = 0; i < count && !raised; i++) {
        raised = is_unlisted(listed, sampler->kept_tokens[i]);
    }
    float level = raised ? listing.adjusted_bound : lower(listing.bound, listing.adjusted_bound);
    level = any_unlisted(listed) ? level : -INFINITY;
    return (struct ld_unlisted){listed, raised, false, level, level};
}

/* A view that has `logit` for every allowed token. */
static struct ld_view level_view(const struct ld_listed *listed, float logit) {
    struct ld_sampler *sampler = listed->sampler;
    struct ld_row row = {NULL, LD_F32, listed->draw->row.width, sampler->level_blocks};
    struct ld_view view = ld_view_of(sampler->kernels, row, listed->allowed, sampler->peaks);
    fill(sampler->level_block, LD_BLOCK, logit);
    fill(view.peaks, view.block_count, logit);
    for (uint32_t block = 0; block < view.block_count; block++) {
        sampler->level_blocks[block] = sampler->level_block;
    }
    return view;
}

/* Lists those that have caps of their own in the sampler's `kept_tokens`, and returns how many. */
static uint32_t list_touched(const struct ld_unlisted *unlisted) {
    const struct ld_listed *listed = unlisted->listed;
    if (!unlisted->refined) {
        return 0;
    }
    uint32_t *tokens = listed->sampler->kept_tokens;
    uint32_t all = ld_list_members(listed->sampler->patches.bits, listed->draw->row.width, tokens);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all; i++) {
        tokens[count] = tokens[i];
        count += !ld_bit(listed->listing.listed, tokens[i]);
    }
    return count;
}

void ld_unlisted_refine(struct ld_unlisted *unlisted) {
    const struct ld_listed *listed = unlisted->listed;
    struct ld_listing listing = listed->listing;
    struct ld_patches *patches = &listed->sampler->patches;
    struct ld_view view = level_view(listed, listing.bound);
    ld_adjust(&view, patches, listed->draw);
    ld_listed_lay_over(listed, &view);
    unlisted->refined = true;
    unlisted->level = unlisted->ceiling = any_without(view.allowed, patches->bits, view.row.width)
                                              ? lower(listing.bound, listing.adjusted_bound)
                                              : -INFINITY;
    for (uint32_t i = list_touched(unlisted); i-- > 0;) {
        float *cap = &patches->logits[listed->sampler->kept_tokens[i]];
        *cap = lower(*cap, listing.adjusted_bound);
        unlisted->ceiling = higher(unlisted->ceiling, *cap);
    }
}

struct ld_view ld_unlisted_at_caps(const struct ld_unlisted *unlisted) {
    struct ld_sampler *sampler = unlisted->listed->sampler;
    struct ld_view view = level_view(unlisted->listed, unlisted->level);
    view.patches = &sampler->patches;
    if (!unlisted->refined) {
        memset(view.patches->bits, 0, view.block_count * LD_BLOCK_WORDS * sizeof(uint32_t));
    }
    for (uint32_t i = list_touched(unlisted); i-- > 0;) {
        uint32_t token = sampler->kept_tokens[i];
        float *peak = &view.peaks[token / LD_BLOCK];
        *peak = higher(*peak, view.patches->logits[token]);
    }
    ld_listed_lay_over(unlisted->listed, &view);
    return view;
}

bool ld_listing_normalises(struct ld_listing listing, float raw_peak) {
    double excess = listing.log_sum_exp - raw_peak;
    return fabs(listing.log_sum_exp) < LARGEST_LOG_SUM_EXP && excess > -SHARE_MARGIN &&
           excess < MOST_OVER_PEAK;
}

/* The mass at their caps of the tokens that list_touched has listed. */
static double weigh_touched(struct ld_sampler *sampler, uint32_t count, float peak,
                            double temperature) {
    for (uint32_t i = 0; i < count; i++) {
        sampler->kept_logits[i] = sampler->patches.logits[sampler->kept_tokens[i]];
    }
    struct ld_view caps = ld_short_view(sampler, sampler->kept_logits, count, sampler->kept_peaks);
    double mass = ld_view_scan_mass(&caps, temperature);
    return mass * ld_exp(((double)caps.peak - peak) / temperature);
}

/* Written out, since the builtin is a call where the processor is not known to have one. */
static uint32_t count_bits(uint32_t word) {
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    return ((word + (word >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

static uint32_t count_unlisted(const struct ld_listed *listed) {
    const struct ld_draw *draw = listed->draw;
    uint32_t allowed = draw->allowed.ids != NULL ? draw->allowed.id_count : draw->row.width;
    if (draw->allowed.ids == NULL && listed->allowed != NULL) {
        allowed = 0;
        for (uint32_t i = 0; i < words_for(draw->row.width); i++) {
            allowed += count_bits(listed->allowed[i]);
        }
    }
    return allowed - listed->known_count;
}

/* The share of the row as sent that all the tokens left out have, at temperature 1. */
static bool find_share(const struct ld_listed *listed, struct ld_unlisted_range *share) {
    struct ld_listing listing = listed->listing;
    struct ld_view raw = ld_listed_raw(listed, NULL);
    double listed_mass = ld_view_scan_mass(&raw, 1);
    if (!ld_listing_normalises(listing, raw.peak)) {
        return false;
    }
    double rest = 1 - listed_mass * ld_exp(fmin(raw.peak - listing.log_sum_exp, 0));
    *share = (struct ld_unlisted_range){fmax(rest - SHARE_MARGIN, 0), fmax(rest, 0) + SHARE_MARGIN};
    return true;
}

/* How many tokens at `logit`, which is at most the log-sum-exp, have that share. */
static double count_at(struct ld_listing listing, float logit, double share, uint32_t most) {
    return fmin(share / fmax(ld_exp(logit - listing.log_sum_exp), DBL_MIN), most);
}

/* Such a count under a temperature: as it is, or with its weight spread evenly over `tokens`. */
static struct ld_unlisted_range under_temperature(double count, uint32_t tokens,
                                                  double temperature) {
    double spread = count > 0 ? tokens * ld_exp(fmin(ld_log(count / tokens), 0) / temperature) : 0;
    return (struct ld_unlisted_range){fmin(count, spread), fmax(count, spread)};
}

struct ld_unlisted_range ld_unlisted_mass(const struct ld_unlisted *unlisted, float peak,
                                          double temperature) {
    const struct ld_listed *listed = unlisted->listed;
    struct ld_listing listing = listed->listing;
    uint32_t allowed = count_unlisted(listed);
    uint32_t touched = list_touched(unlisted);
    uint32_t untouched = allowed - touched;
    double touched_mass = weigh_touched(listed->sampler, touched, peak, temperature);
    struct ld_unlisted_range mass = {
        0, touched_mass + untouched * ld_exp(((double)unlisted->level - peak) / temperature)};
    bool knows_touched = unlisted->refined || !ld_adjusts(listed->draw);
    /* No token that is not raised lies above this. */
    float top = lower(listing.bound, unlisted->ceiling);
    struct ld_unlisted_range share;
    if ((unlisted->raised && !knows_touched) || !find_share(listed, &share) ||
        top > listing.log_sum_exp) {
        return mass;
    }
    double count = count_at(listing, top, share.most, allowed);
    double unraised = under_temperature(count, allowed, temperature).most *
                      ld_exp(((double)top - peak) / temperature);
    mass.most = fmin(mass.most, unraised + (unlisted->raised ? touched_mass : 0));
    if (knows_touched && listing.bound <= peak && listing.bound <= listing.log_sum_exp) {
        /* The other tokens that are left out may each be at the bound, and count for nothing. */
        uint32_t left_out = listed->draw->row.width - listed->count;
        count = count_at(listing, listing.bound, share.least, left_out) - (left_out - untouched);
        mass.least = under_temperature(fmax(count, 0), untouched, temperature).least *
                     ld_exp(((double)listing.bound - peak) / temperature);
    }
    return mass;
}
