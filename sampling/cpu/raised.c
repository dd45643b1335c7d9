#include "sampling/cpu/raised.h"

#include <math.h>

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/members.h"

static bool penalties_can_raise(const struct ld_parameters *parameters) {
    return parameters->repetition_penalty < 1 || parameters->frequency_penalty < 0 ||
           parameters->presence_penalty < 0;
}

/* Where the two penalties all but cancel, rounding can leave a logit higher than it was. */
static bool counts_can_raise(const struct ld_parameters *parameters, uint32_t count) {
    double frequency = parameters->frequency_penalty * count;
    double presence = parameters->presence_penalty;
    return frequency + presence < 1e-9 * (fabs(frequency) + fabs(presence));
}

static void mark_penalised(const struct ld_draw *draw, uint32_t *bits) {
    const struct ld_parameters *parameters = draw->parameters;
    struct ld_recent window = ld_penalised_window(draw);
    for (uint32_t i = 0; i < window.count; i++) {
        ld_set_bit(bits, window.tokens[i]);
    }
    if (draw->history == NULL) {
        return;
    }
    struct ld_seen_list seen = ld_history_seen(draw->history);
    for (uint32_t i = 0; i < seen.count; i++) {
        uint32_t count = seen.items[i].output_count;
        if ((parameters->repetition_penalty < 1 && (count > 0 || i < seen.prompt_count)) ||
            (count > 0 && counts_can_raise(parameters, count))) {
            ld_set_bit(bits, seen.items[i].token);
        }
    }
}

uint32_t ld_list_raised(const struct ld_draw *draw, uint32_t *room, uint32_t *tokens) {
    const struct ld_parameters *parameters = draw->parameters;
    uint32_t count = 0;
    for (uint32_t i = 0; i < parameters->bias_count; i++) {
        if (parameters->biases[i].value > 0) {
            tokens[count++] = parameters->biases[i].token;
        }
    }
    /* The biases are in order already. */
    if (!penalties_can_raise(parameters) || !ld_adjusts(draw)) {
        return count;
    }
    memset(room, 0, (draw->row.width + 31) / 32 * sizeof *room);
    for (uint32_t i = 0; i < count; i++) {
        ld_set_bit(room, tokens[i]);
    }
    mark_penalised(draw, room);
    return ld_list_members(room, draw->row.width, tokens);
}
