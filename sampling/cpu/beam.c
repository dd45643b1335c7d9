/* The shortlist is a heap with its worst entry on top. Once it is full, that entry gives each later
 * row a floor, and only the logits above the floor are looked at twice. */
#include "sampling/cpu/beam.h"

#include <math.h>

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/scratch.h"
#include "sampling/elementary.h"

enum {
    /* With fewer than one token in this many allowed, picking them out beats reading the row. */
    SPARSE_SHARE = 32
};

/* One beam's row. A token's logprob is (logit - peak) - log_mass. */
struct offer {
    struct ld_shortlist *list;
    struct ld_sampler *sampler;
    const struct ld_draw *draw;
    struct ld_beam beam;
    float peak;
    double log_mass;
};

static bool is_worse(struct ld_continuation a, struct ld_continuation b) {
    if (a.score != b.score) {
        return a.score < b.score;
    }
    return a.parent != b.parent ? a.parent > b.parent : a.token > b.token;
}

static void sift_down(struct ld_continuation *heap, uint32_t count, struct ld_continuation item) {
    uint32_t place = 0;
    for (uint32_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], item)) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = item;
}

static void admit(struct ld_shortlist *list, struct ld_continuation item) {
    if (list->count < list->capacity) {
        uint32_t place = list->count++;
        for (; place > 0 && is_worse(item, list->items[(place - 1) / 2]); place = (place - 1) / 2) {
            list->items[place] = list->items[(place - 1) / 2];
        }
        list->items[place] = item;
    } else if (item.score > list->items[0].score) {
        sift_down(list->items, list->count, item);
    }
}

void ld_shortlist_sort(struct ld_shortlist *list) {
    for (uint32_t count = list->count; count > 1; count--) {
        struct ld_continuation worst = list->items[0];
        sift_down(list->items, count - 1, list->items[count - 1]);
        list->items[count - 1] = worst;
    }
}

double ld_length_penalised(double score, uint32_t length, double penalty) {
    double exponent = penalty * ld_log(length);
    return exponent >= 0 ? score * ld_exp(-exponent) : score / ld_exp(exponent);
}

/* No logit below this enters the shortlist. It errs on the low side by more than any rounding. */
static float floor_of(const struct offer *offer) {
    if (offer->list->count < offer->list->capacity) {
        return -FLT_MAX;
    }
    double worst = offer->list->items[0].score;
    double slack = 1e-6 * (1 + fabs(worst) + fabs(offer->beam.score) + fabsf(offer->peak));
    return ld_saturate(worst - offer->beam.score + offer->log_mass + offer->peak - slack);
}

static void offer_candidates(const struct offer *offer) {
    const struct ld_candidates *candidates = &offer->sampler->candidates;
    float floor = floor_of(offer);
    for (uint32_t i = 0; i < candidates->count; i++) {
        if (candidates->logits[i] >= floor) {
            double logprob = ((double)candidates->logits[i] - offer->peak) - offer->log_mass;
            admit(offer->list, (struct ld_continuation){offer->beam.score + logprob,
                                                        offer->beam.index, candidates->tokens[i]});
        }
    }
}

/* This decides how the allowed tokens' weights are summed, so it must not depend on the set's form.
 */
static bool allows_few(const struct ld_draw *draw) {
    uint32_t few = draw->row.width / SPARSE_SHARE;
    if (draw->allowed.bits == NULL) {
        return draw->allowed.ids != NULL && draw->allowed.id_count <= few;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < (draw->row.width + 31) / 32 && count <= few; i++) {
        count += (uint32_t)__builtin_popcount(draw->allowed.bits[i]);
    }
    return count <= few;
}

/* The candidates are the allowed tokens above -inf. */
static void normalise_over_candidates(struct offer *offer, float peak) {
    struct ld_view weighed = {.kernels = offer->sampler->kernels, .peak = peak};
    offer->peak = peak;
    offer->log_mass = ld_log(ld_candidates_weigh(&offer->sampler->candidates, &weighed, 1));
}

/* Reads the listed ids and no more of the row. */
static bool offer_listed(struct offer *offer, uint32_t *culprit) {
    struct ld_candidates *candidates = &offer->sampler->candidates;
    struct ld_allowed allowed = offer->draw->allowed;
    struct ld_row row = offer->draw->row;
    float floor = offer->beam.normalise_after_mask ? -FLT_MAX : floor_of(offer);
    float peak = -INFINITY;
    uint32_t count = 0;
    for (uint32_t i = 0; i < allowed.id_count; i++) {
        float logit = ld_row_logit(row, allowed.ids[i]);
        if (logit < floor) {
            continue;
        }
        if (!(logit < INFINITY)) {
            *culprit = allowed.ids[i];
            return false;
        }
        candidates->logits[count] = logit;
        candidates->tokens[count++] = allowed.ids[i];
        peak = logit > peak ? logit : peak;
    }
    candidates->count = count;
    if (offer->beam.normalise_after_mask && count > 0) {
        ld_candidates_pad(candidates);
        normalise_over_candidates(offer, peak);
    }
    offer_candidates(offer);
    return true;
}

/* Few logits reach the floor of a full shortlist, so the mask is asked about those alone. */
static void offer_above_floor(struct offer *offer, const struct ld_view *raw) {
    struct ld_candidates *candidates = &offer->sampler->candidates;
    const uint32_t *allowed = offer->draw->allowed.bits;
    ld_candidates_gather(candidates, raw, ld_cut_at(floor_of(offer)));
    uint32_t count = 0;
    for (uint32_t i = 0; i < candidates->count; i++) {
        candidates->logits[count] = candidates->logits[i];
        candidates->tokens[count] = candidates->tokens[i];
        count += allowed == NULL || ld_bit(allowed, candidates->tokens[i]);
    }
    candidates->count = count;
    offer_candidates(offer);
}

/* Turns the row into logprobs, because the repetition penalty depends on a logit's sign. */
static struct ld_row take_logprobs(struct offer *offer) {
    struct ld_row row = offer->draw->row;
    float *logprobs = offer->sampler->candidates.weights;
    for (uint32_t token = 0; token < row.width; token++) {
        logprobs[token] = (ld_row_logit(row, token) - offer->peak) - (float)offer->log_mass;
    }
    offer->peak = 0;
    offer->log_mass = 0;
    return (struct ld_row){logprobs, LD_F32, row.width, NULL};
}

static bool offer_view(struct offer *offer, const struct ld_view *raw, uint32_t *culprit) {
    struct ld_sampler *sampler = offer->sampler;
    const uint32_t *allowed = ld_allowed_bits(sampler, offer->draw);
    bool after = offer->beam.normalise_after_mask;
    bool adjusts = ld_adjusts(offer->draw);
    struct ld_view view =
        after || adjusts
            ? ld_view_of(sampler->kernels, after ? offer->draw->row : take_logprobs(offer), allowed,
                         sampler->peaks)
            : ld_view_within(raw, allowed, sampler->peaks);
    if (adjusts) {
        ld_adjust(&view, &sampler->patches, offer->draw);
    }
    bool weighs_row = after && !allows_few(offer->draw);
    double mass = weighs_row ? ld_view_scan_mass(&view, 1) : 0;
    ld_view_scan(&view);
    enum ld_sample_status status = ld_view_check(&view, culprit);
    if (status != LD_SAMPLE_OK) {
        return status == LD_SAMPLE_NOTHING_ALLOWED;
    }
    if (weighs_row) {
        offer->peak = view.peak;
        offer->log_mass = ld_log(mass);
    } else if (after) {
        ld_candidates_gather(&sampler->candidates, &view, ld_cut_at(-FLT_MAX));
        normalise_over_candidates(offer, view.peak);
    }
    if (offer->list->count < offer->list->capacity) {
        ld_candidates_gather_top(&sampler->candidates, &view, offer->list->capacity);
    } else {
        ld_candidates_gather(&sampler->candidates, &view, ld_cut_at(floor_of(offer)));
    }
    offer_candidates(offer);
    return true;
}

bool ld_shortlist_offer(struct ld_shortlist *list, struct ld_sampler *sampler,
                        const struct ld_draw *draw, struct ld_beam beam, uint32_t *culprit) {
    struct offer offer = {.list = list, .sampler = sampler, .draw = draw, .beam = beam};
    struct ld_view raw = {0};
    if (!beam.normalise_after_mask) {
        raw = ld_view_of(sampler->kernels, draw->row, NULL, sampler->raw_peaks);
        double mass = ld_view_scan_mass(&raw, 1);
        enum ld_sample_status status = ld_view_check(&raw, culprit);
        if (status != LD_SAMPLE_OK) {
            return status == LD_SAMPLE_NOTHING_ALLOWED;
        }
        offer.peak = raw.peak;
        offer.log_mass = ld_log(mass);
    }
    if (ld_adjusts(draw)) {
        return offer_view(&offer, &raw, culprit);
    }
    if (draw->allowed.ids != NULL && (!beam.normalise_after_mask || allows_few(draw))) {
        return offer_listed(&offer, culprit);
    }
    if (!beam.normalise_after_mask && list->count == list->capacity && !allows_few(draw)) {
        offer_above_floor(&offer, &raw);
        return true;
    }
    return offer_view(&offer, &raw, culprit);
}
