/* The order of the stages, and which passes over the row a draw can share or do without. */
#include "sampling/cpu/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/chain.h"
#include "sampling/cpu/details.h"
#include "sampling/cpu/logprobs.h"
#include "sampling/cpu/moments.h"
#include "sampling/cpu/race.h"
#include "sampling/cpu/scratch.h"
#include "sampling/stages.h"

/* Penalties may sink this many peaks, and k more, before adjust_head has guessed wrong. */
#define SPARE_PEAKS 16
/* After so many, finding the cut of top-p is sooner than racing again. */
#define MOST_RACES 6

/* What the stages of one draw hand on. */
struct step {
    struct ld_sampler *sampler;
    const struct ld_draw *draw;
    bool fused;
    bool greedy;        /* only if fused */
    struct ld_view raw; /* with its mass, only under raw logprobs */
    double raw_mass;
    struct ld_view adjusted;
    struct ld_distribution distribution; /* of `adjusted` */
    struct ld_chain_result chain;
    /* The draw is from what `cut` keeps of `final`. */
    struct ld_distribution final;
    struct ld_cut cut;
    struct ld_choice choice;
};

struct ld_sampler *ld_sampler_new(enum ld_simd simd) {
    struct ld_sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler != NULL) {
        sampler->kernels = ld_kernels_for(simd);
    }
    return sampler;
}

void ld_sampler_free(struct ld_sampler *sampler) {
    if (sampler != NULL) {
        free(sampler->memory);
        free(sampler);
    }
}

bool ld_sampler_reserve(struct ld_sampler *sampler, uint32_t width) {
    if (width <= sampler->width) {
        return true;
    }
    if (width > LD_MAX_WIDTH) {
        return false;
    }
    size_t tokens = (size_t)ld_blocks_for(width) * LD_BLOCK;
    size_t list_size = tokens * sizeof(float);
    /* aligned_alloc takes only multiples of the alignment. */
    size_t bits_size = (tokens / 8 + 63) / 64 * 64;
    char *memory = aligned_alloc(64, 10 * list_size + 5 * bits_size);
    if (memory == NULL) {
        return false;
    }
    free(sampler->memory);
    sampler->memory = memory;
    sampler->width = width;
    sampler->candidates.logits = (void *)memory;
    sampler->candidates.tokens = (void *)(memory + list_size);
    sampler->candidates.weights = (void *)(memory + 2 * list_size);
    sampler->patches.logits = (void *)(memory + 3 * list_size);
    sampler->patches.counts = (void *)(memory + 4 * list_size);
    sampler->kept_logits = (void *)(memory + 5 * list_size);
    sampler->kept_tokens = (void *)(memory + 6 * list_size);
    sampler->nearness = (void *)(memory + 7 * list_size);
    sampler->listed_tokens = (void *)(memory + 8 * list_size);
    sampler->listed_logits = (void *)(memory + 9 * list_size);
    char *bits = memory + 10 * list_size;
    sampler->patches.bits = (void *)bits;
    sampler->allowed_bits = memset(bits + bits_size, 0, bits_size);
    sampler->touched_count = 0;
    sampler->listed_bits = (void *)(bits + 2 * bits_size);
    sampler->patches.counted = (void *)(bits + 3 * bits_size);
    sampler->kept_bits = (void *)(bits + 4 * bits_size);
    return true;
}

const uint32_t *ld_allowed_bits(struct ld_sampler *sampler, const struct ld_draw *draw) {
    if (draw->allowed.ids == NULL) {
        return draw->allowed.bits;
    }
    for (uint32_t i = 0; i < sampler->touched_count; i++) {
        memset(sampler->allowed_bits + sampler->touched_blocks[i] * LD_BLOCK_WORDS, 0,
               LD_BLOCK_WORDS * sizeof(uint32_t));
    }
    uint32_t count = 0;
    for (uint32_t i = 0, next_block = 0; i < draw->allowed.id_count; i++) {
        uint32_t token = draw->allowed.ids[i];
        ld_set_bit(sampler->allowed_bits, token);
        if (token / LD_BLOCK >= next_block) {
            sampler->touched_blocks[count++] = token / LD_BLOCK;
            next_block = token / LD_BLOCK + 1;
        }
    }
    sampler->touched_count = count;
    return sampler->allowed_bits;
}

/* Only logprobs need it. */
static bool needs_adjusted_mass(const struct step *step) {
    const struct ld_parameters *parameters = step->draw->parameters;
    uint32_t width = step->draw->row.width;
    if (!step->fused || step->greedy) {
        return parameters->logprobs_at == LD_LOGPROBS_ADJUSTED;
    }
    if (parameters->logprobs_at == LD_LOGPROBS_FINAL) {
        return !ld_cuts(parameters, width);
    }
    return parameters->logprobs_at == LD_LOGPROBS_ADJUSTED;
}

/* Its scan reads only the blocks that the list touches. */
static struct ld_view short_list_view(struct ld_sampler *sampler, struct ld_row row) {
    struct ld_view view = ld_view_of(sampler->kernels, row, sampler->allowed_bits, sampler->peaks);
    for (uint32_t block = 0; block < view.block_count; block++) {
        view.peaks[block] = -INFINITY;
    }
    for (uint32_t i = 0; i < sampler->touched_count; i++) {
        view.peaks[sampler->touched_blocks[i]] = NAN;
    }
    return view;
}

static struct ld_view allowed_view(struct step *step, const uint32_t *allowed) {
    struct ld_sampler *sampler = step->sampler;
    if (step->draw->allowed.ids != NULL && step->draw->allowed.id_count < LD_BLOCK) {
        return short_list_view(sampler, step->draw->row);
    }
    return ld_view_of(sampler->kernels, step->draw->row, allowed, sampler->peaks);
}

/* Where only the k likeliest tokens count, a penalty that lowers one far below them can be left
 * out. Returns false if the floor that it guessed proves too high. */
static bool adjust_head(struct step *step) {
    struct ld_view *view = &step->adjusted;
    uint32_t k = step->greedy ? 1 : (uint32_t)step->draw->parameters->top_k;
    float floor = -FLT_MAX;
    if (step->fused && (step->greedy || ld_top_k_is_on(step->draw->parameters, view->row.width)) &&
        ld_penalties_only_lower(step->draw) && isfinite(view->peak)) {
        floor = ld_candidates_floor(view, 2 * k + SPARE_PEAKS);
    }
    ld_adjust_from(view, &step->sampler->patches, step->draw, floor);
    ld_view_scan(view);
    return floor == -FLT_MAX ||
           ld_mass_above(view, view->peaks, NULL, view->block_count, floor) >= k;
}

static void scan_adjusted(struct step *step) {
    const struct ld_draw *draw = step->draw;
    struct ld_view *view = &step->adjusted;
    const uint32_t *allowed = view->allowed;
    bool adjusts = ld_adjusts(draw);
    bool needs_mass = needs_adjusted_mass(step);

    if (draw->parameters->logprobs_at == LD_LOGPROBS_RAW && !adjusts && allowed == NULL) {
        *view = step->raw;
        step->distribution.mass = step->distribution.temperature == 1 ? step->raw_mass : 0;
        return;
    }
    if (!needs_mass) {
        /* Mending a few peaks afterwards is cheaper than reading through the patches. */
        ld_view_scan(view);
        if (!adjusts || adjust_head(step)) {
            return;
        }
        *view = allowed_view(step, allowed);
    }
    if (adjusts) {
        ld_adjust(view, &step->sampler->patches, draw);
    }
    if (needs_mass) {
        step->distribution.mass = ld_view_scan_mass(view, step->distribution.temperature);
    } else {
        ld_view_scan(view);
    }
}

static enum ld_sample_status scan(struct step *step, uint32_t *culprit) {
    step->adjusted = allowed_view(step, ld_allowed_bits(step->sampler, step->draw));
    if (step->draw->parameters->logprobs_at == LD_LOGPROBS_RAW) {
        step->raw =
            ld_view_of(step->sampler->kernels, step->draw->row, NULL, step->sampler->raw_peaks);
        step->raw_mass = ld_view_scan_both(&step->raw, &step->adjusted);
        enum ld_sample_status status = ld_view_check(&step->raw, culprit);
        if (status != LD_SAMPLE_OK) {
            return status;
        }
    }
    scan_adjusted(step);
    return ld_view_check(&step->adjusted, culprit);
}

/* The winner of a race without top-p also wins with it, if top-p keeps that token. If not, the
 * nucleus lies among the likelier tokens, which race again. That takes about 1 - ln p rounds. */
static bool choose_without_cut(struct step *step, struct ld_noise noise) {
    const struct ld_parameters *parameters = step->draw->parameters;
    struct ld_candidates *scratch = &step->sampler->candidates;
    struct ld_cut cut =
        ld_cut_at(fmaxf(ld_cut_floor(&step->distribution, parameters->min_p),
                        ld_nucleus_floor(&step->distribution, parameters->top_p, scratch)));
    for (int round = 0;
         round < MOST_RACES && ld_race(&step->distribution, cut, noise, &step->choice); round++) {
        struct ld_cut winner = {step->choice.logit, step->choice.token};
        enum ld_nucleus_side side =
            ld_nucleus_side(&step->distribution, parameters->top_p, winner, scratch);
        if (side != LD_OUTSIDE) {
            return side == LD_INSIDE;
        }
        cut = winner.last_tie == 0 ? ld_cut_at(ld_float_after(winner.logit))
                                   : (struct ld_cut){winner.logit, winner.last_tie - 1};
    }
    return false;
}

static bool choose_fused(struct step *step) {
    const struct ld_draw *draw = step->draw;
    struct ld_distribution *distribution = &step->distribution;
    if (step->greedy) {
        bool chosen = ld_choose_likeliest(&step->adjusted, &step->choice);
        step->cut = (struct ld_cut){step->choice.logit, step->choice.token};
        return chosen;
    }
    struct ld_noise noise = {draw->parameters->seed, draw->position, draw->index};
    bool reports_cut =
        draw->parameters->max_kept > 0 || draw->parameters->logprobs_at == LD_LOGPROBS_FINAL;
    if (!reports_cut && ld_cut_weighs_all(draw->parameters, draw->row.width) &&
        choose_without_cut(step, noise)) {
        return true;
    }
    step->cut = ld_cut_find(distribution, draw->parameters, &step->sampler->candidates);
    return ld_race(distribution, step->cut, noise, &step->choice);
}

static bool choose(struct step *step) {
    if (step->fused) {
        bool chosen = choose_fused(step);
        step->final = step->distribution;
        return chosen;
    }
    if (!ld_chain_draw(step->sampler, step->draw, &step->adjusted, -INFINITY, &step->chain)) {
        return false;
    }
    step->final = (struct ld_distribution){&step->chain.kept, step->chain.temperature, 0};
    step->cut = step->chain.cut;
    step->choice = step->chain.choice;
    return true;
}

static double final_mass(struct step *step) {
    struct ld_candidates *list = &step->sampler->candidates;
    if (step->greedy) {
        return 1;
    }
    if (!step->fused) {
        return ld_mass_from(step->final.view, step->final.temperature, step->cut.logit);
    }
    if (!ld_cuts(step->draw->parameters, step->draw->row.width)) {
        return step->final.mass;
    }
    ld_candidates_gather(list, step->final.view, step->cut);
    return ld_candidates_weigh(list, step->final.view, step->final.temperature);
}

static float logit_within(const struct ld_view *view, struct ld_cut cut, uint32_t token) {
    float logit = ld_view_logit(view, token);
    return ld_cut_keeps(cut, logit, token) ? logit : -INFINITY;
}

/* `view` is the request's, with any padding. */
static void report_details(struct step *step, const struct ld_logprob_request *request,
                           const struct ld_view *view, struct ld_sample *sample) {
    const struct ld_parameters *parameters = step->draw->parameters;
    struct ld_sampler *sampler = step->sampler;
    if (parameters->entropy) {
        struct ld_distribution whole = {view, request->distribution.temperature, 0};
        sample->entropy = ld_entropy_within(&whole, request->cut, &sampler->candidates);
    }
    for (uint32_t i = 0; i < parameters->logprob_token_count; i++) {
        sampler->token_logprobs[i] =
            ld_logprob_of(request, logit_within(view, request->cut, parameters->logprob_tokens[i]));
    }
    sample->token_logprobs = sampler->token_logprobs;
}

static void report_logprobs(struct step *step, struct ld_sample *sample) {
    struct ld_sampler *sampler = step->sampler;
    const struct ld_draw *draw = step->draw;
    struct ld_logprob_request request = {.distribution = step->distribution,
                                         .cut = ld_cut_at(-FLT_MAX),
                                         .top_count = draw->parameters->top_logprobs};
    const struct ld_view *view = &step->adjusted;
    struct ld_view real;
    if (draw->parameters->logprobs_at == LD_LOGPROBS_RAW) {
        view = &step->raw;
        real = ld_view_within(view, draw->real_tokens, sampler->real_peaks);
        ld_view_scan(&real);
        request.distribution = (struct ld_distribution){&real, 1, step->raw_mass};
    } else if (draw->parameters->logprobs_at == LD_LOGPROBS_FINAL) {
        view = step->final.view;
        request.distribution = step->final;
        request.distribution.mass = final_mass(step);
        request.cut = step->cut;
    }
    request.peak = view->peak;
    request.logit = logit_within(view, request.cut, sample->token);
    ld_logprobs_find(&request, &sampler->candidates, sampler->top, sample);
    report_details(step, &request, view, sample);
}

enum ld_sample_status ld_sampler_draw(struct ld_sampler *sampler, const struct ld_draw *draw,
                                      struct ld_sample *sample) {
    *sample = (struct ld_sample){0};
    if (draw->row.width == 0 || draw->row.width > sampler->width) {
        return LD_SAMPLE_BAD_WIDTH;
    }
    double temperature = draw->parameters->temperature;
    struct step step = {.sampler = sampler, .draw = draw, .cut = ld_cut_at(-FLT_MAX)};
    step.fused = ld_stages_fuse(draw->parameters);
    step.greedy = step.fused && temperature == 0;
    step.distribution.view = &step.adjusted;
    step.distribution.temperature = ld_working_temperature(temperature);

    enum ld_sample_status status = scan(&step, &sample->token);
    if (status != LD_SAMPLE_OK) {
        return status;
    }
    if (!choose(&step)) {
        return LD_SAMPLE_NOTHING_ALLOWED;
    }
    sample->token = draw->given_token == NULL ? step.choice.token : *draw->given_token;
    if (draw->parameters->logprobs_at != LD_LOGPROBS_NONE) {
        report_logprobs(&step, sample);
    }
    if (draw->parameters->max_kept > 0) {
        ld_list_kept(step.final.view, step.cut, draw->parameters->max_kept, &sampler->candidates,
                     sample);
    }
    sample->mirostat_mu = step.chain.mirostat_mu;
    return LD_SAMPLE_OK;
}
