#include "sampling/adjust.h"

#include <math.h>

static bool penalises(const struct ld_draw *draw) {
    return draw->history != NULL && ld_parameters_use_history(draw->parameters);
}

bool ld_adjusts(const struct ld_draw *draw) {
    return draw->parameters->bias_count > 0 || penalises(draw);
}

bool ld_penalties_only_lower(const struct ld_draw *draw) {
    const struct ld_parameters *parameters = draw->parameters;
    return penalises(draw) && parameters->repetition_penalty >= 1 &&
           parameters->frequency_penalty >= 0 && parameters->presence_penalty >= 0;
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
        float logit = ld_row_logit(view->row, bias.token);
        if (bias.value == -INFINITY) {
            patch(view, bias.token, logit, -INFINITY);
        } else if (isfinite(logit)) {
            patch(view, bias.token, logit, ld_saturate((double)logit + bias.value));
        }
    }
}

static float penalised(double logit, uint32_t output_count,
                       const struct ld_parameters *parameters) {
    /* Indexed, since a branch on the sign would be mispredicted half the time. */
    double repeated[] = {logit * parameters->repetition_penalty,
                         logit / parameters->repetition_penalty};
    return ld_saturate(repeated[logit > 0] - parameters->frequency_penalty * output_count -
                       parameters->presence_penalty * (output_count > 0));
}

static void apply_penalties(const struct ld_view *view, const struct ld_parameters *parameters,
                            struct ld_seen_list seen, float floor) {
    for (uint32_t i = 0; i < seen.count; i++) {
        uint32_t token = seen.items[i].token;
        uint32_t output_count = seen.items[i].output_count;
        if (!is_allowed(view, token) || (i >= seen.prompt_count && output_count == 0)) {
            continue;
        }
        float logit = ld_bit(view->patches->bits, token) ? view->patches->logits[token]
                                                         : ld_row_logit(view->row, token);
        if (logit >= floor && logit < INFINITY) {
            patch(view, token, logit, penalised(logit, output_count, parameters));
        }
    }
}

void ld_adjust_from(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw,
                    float floor) {
    memset(patches->bits, 0, view->block_count * LD_BLOCK_WORDS * sizeof *patches->bits);
    view->patches = patches;
    view->peak = NAN;
    apply_biases(view, draw->parameters);
    if (penalises(draw)) {
        apply_penalties(view, draw->parameters, ld_history_seen(draw->history), floor);
    }
}

void ld_adjust(struct ld_view *view, struct ld_patches *patches, const struct ld_draw *draw) {
    ld_adjust_from(view, patches, draw, -FLT_MAX);
}
