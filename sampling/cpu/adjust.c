#include "sampling/cpu/adjust.h"

#include <math.h>

#include "sampling/elementary.h"
#include "sampling/repeats.h"
#include "sampling/stages.h"

static uint32_t output_in(const struct ld_draw *draw) {
    return draw->position < draw->recent.count ? draw->position : draw->recent.count;
}

struct ld_recent ld_penalised_window(const struct ld_draw *draw) {
    uint32_t window = ld_penalty_window(draw->parameters);
    if (window == UINT32_MAX || !ld_parameters_penalise(draw->parameters)) {
        return (struct ld_recent){NULL, 0};
    }
    if (ld_preset_of(draw->parameters)->prompt == LD_PROMPT_IN_NO_PENALTY &&
        window > output_in(draw)) {
        window = output_in(draw);
    }
    return ld_recent_last(draw->recent, window);
}

static bool uses_history(const struct ld_draw *draw) {
    return draw->history != NULL && ld_parameters_use_history(draw->parameters);
}

static bool penalises(const struct ld_draw *draw) {
    return uses_history(draw) || ld_penalised_window(draw).count > 0;
}

bool ld_adjusts(const struct ld_draw *draw) {
    return draw->parameters->bias_count > 0 || draw->parameters->dry_multiplier > 0 ||
           penalises(draw);
}

bool ld_penalties_only_lower(const struct ld_draw *draw) {
    const struct ld_parameters *parameters = draw->parameters;
    return penalises(draw) && parameters->repetition_penalty >= 1 &&
           parameters->frequency_penalty >= 0 && parameters->presence_penalty >= 0 &&
           (parameters->bias_count == 0 || !ld_preset_of(parameters)->adjusts_backwards);
}

static bool is_allowed(const struct ld_view *view, uint32_t token) {
    return token < view->row.width && (view->allowed == NULL || ld_bit(view->allowed, token));
}

static void patch(const struct ld_view *view, uint32_t token, float before, float after) {
    view->patches->logits[token] = after;
    ld_set_bit(view->patches->bits, token);
    float *peak = &view->peaks[token / LD_BLOCK];
    if (after > *peak) {
        *peak = after;
    } else if (before == *peak) {
        *peak = NAN;
    }
}

static void apply_biases(const struct ld_view *view, const struct ld_parameters *parameters) {
    for (uint32_t i = 0; i < parameters->bias_count; i++) {
        struct ld_bias bias = parameters->biases[i];
        if (!is_allowed(view, bias.token)) {
            continue;
        }
        float logit = ld_view_logit(view, bias.token);
        patch(view, bias.token, logit, ld_biased(logit, bias.value));
    }
}

struct penalties {
    const struct ld_view *view;
    struct ld_penalties sizes;
    float floor;
};

static inline void penalise(const struct penalties *penalties, uint32_t token, uint32_t count) {
    float logit = token < penalties->view->row.width ? ld_view_logit(penalties->view, token) : NAN;
    if (logit >= penalties->floor && logit < INFINITY) {
        patch(penalties->view, token, logit, ld_penalised(logit, count, &penalties->sizes));
    }
}

static void penalise_history(const struct penalties *penalties, struct ld_seen_list seen) {
    for (uint32_t i = 0; i < seen.count; i++) {
        if (i < seen.prompt_count || seen.items[i].output_count > 0) {
            penalise(penalties, seen.items[i].token, seen.items[i].output_count);
        }
    }
}

static void clear_bits(const struct ld_view *view, uint32_t *bits) {
    memset(bits, 0, view->block_count * LD_BLOCK_WORDS * sizeof *bits);
}

/* Starts at 0 the first time that it is asked for. */
static uint32_t *count_of(const struct ld_patches *patches, uint32_t token) {
    if (!ld_bit(patches->counted, token)) {
        ld_set_bit(patches->counted, token);
        patches->counts[token] = 0;
    }
    return &patches->counts[token];
}

static void penalise_window(const struct penalties *penalties, const struct ld_draw *draw) {
    const struct ld_patches *patches = penalties->view->patches;
    struct ld_recent window = ld_penalised_window(draw);
    bool counts_prompt = ld_preset_of(draw->parameters)->prompt == LD_PROMPT_IN_ALL_PENALTIES;
    clear_bits(penalties->view, patches->counted);
    for (uint32_t i = 0; i < window.count; i++) {
        *count_of(patches, window.tokens[i]) += counts_prompt || window.count - i <= draw->position;
    }
    for (uint32_t i = 0; i < window.count; i++) {
        if (ld_bit(patches->counted, window.tokens[i])) {
            ld_clear_bit(patches->counted, window.tokens[i]);
            penalise(penalties, window.tokens[i], patches->counts[window.tokens[i]]);
        }
    }
}

static void discourage(const struct ld_view *view, const struct ld_draw *draw, uint32_t token) {
    const struct ld_parameters *parameters = draw->parameters;
    struct ld_breakers breakers = draw->breakers;
    float logit = ld_view_logit(view, token);
    if (!isfinite(logit) ||
        (breakers.holds_one != NULL && breakers.holds_one(breakers.context, token))) {
        return;
    }
    uint32_t excess = view->patches->counts[token] - parameters->dry_allowed_length;
    double shrinking = fmax(ld_exp(-(excess * ld_log(parameters->dry_base))), DBL_MIN);
    patch(view, token, logit, ld_saturate(logit - parameters->dry_multiplier / shrinking));
}

/* Each token is judged by the longest repeat that it would extend. */
static void apply_dry(const struct ld_view *view, const struct ld_draw *draw) {
    const struct ld_patches *patches = view->patches;
    const struct ld_parameters *parameters = draw->parameters;
    uint32_t longest = LD_MAX_REPEAT;
    if (draw->breakers.holds_one != NULL && draw->breakers.tokens_since < longest) {
        longest = draw->breakers.tokens_since;
    }
    if (longest < parameters->dry_allowed_length) {
        return;
    }
    struct ld_repeats repeats;
    ld_repeats_start(&repeats, ld_recent_last(draw->recent, (uint32_t)parameters->dry_window),
                     parameters->dry_allowed_length, longest);
    clear_bits(view, patches->counted);
    for (struct ld_repeat repeat; ld_repeats_next(&repeats, &repeat);) {
        uint32_t *length = count_of(patches, repeat.next);
        *length = repeat.length > *length ? repeat.length : *length;
    }
    for (uint32_t i = 0; i < view->block_count * LD_BLOCK_WORDS; i++) {
        for (uint32_t word = patches->counted[i]; word != 0; word &= word - 1) {
            discourage(view, draw, 32 * i + (uint32_t)__builtin_ctz(word));
        }
    }
}

void ld_adjust_from(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw,
                    float floor) {
    const struct ld_parameters *parameters = draw->parameters;
    struct penalties penalties = {view, ld_penalties_of(parameters), floor};
    clear_bits(view, patches->bits);
    view->patches = patches;
    view->peak = NAN;
    if (!penalties.sizes.backwards) {
        apply_biases(view, parameters);
    }
    if (uses_history(draw)) {
        penalise_history(&penalties, ld_history_seen(draw->history));
    } else if (penalises(draw)) {
        penalise_window(&penalties, draw);
    }
    if (penalties.sizes.backwards) {
        apply_biases(view, parameters);
    }
    if (parameters->dry_multiplier > 0) {
        apply_dry(view, draw);
    }
}

void ld_adjust(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw) {
    ld_adjust_from(view, patches, draw, -FLT_MAX);
}
