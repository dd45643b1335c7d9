/* logitd's sampler, called as the service calls it. */
#include <stdlib.h>

#include "bench/sampling/contender.h"

struct state {
    struct ld_sampler *sampler;
    struct ld_history *history;
    struct ld_parameters parameters;
    struct ld_draw draw;
};

static void *open_sampler(const struct workload *workload) {
    char message[200];
    if (!ld_parameters_check(&workload->parameters, workload->width, message, sizeof message)) {
        give_up("%s", message);
    }
    struct state *state = must_have(malloc(sizeof *state));
    state->sampler = must_have(ld_sampler_new(workload->simd));
    state->history = must_have(ld_history_new(NULL, 0));
    state->parameters = workload->parameters;
    state->draw = (struct ld_draw){.row = {NULL, workload->format, workload->width, NULL},
                                   .parameters = &state->parameters,
                                   .history = state->history,
                                   .recent = {workload->history, workload->history_length},
                                   .mirostat_mu = 2 * workload->parameters.mirostat_tau,
                                   .position = workload->history_length};
    bool ready = ld_sampler_reserve(state->sampler, workload->width);
    for (uint32_t i = 0; i < workload->history_length; i++) {
        ready = ready && ld_history_push(state->history, workload->history[i]);
    }
    return must_have(ready ? state : NULL);
}

static void *open_sampler_with_logprob(const struct workload *workload) {
    struct workload with_logprob = *workload;
    with_logprob.parameters.logprobs_at = LD_LOGPROBS_RAW;
    return open_sampler(&with_logprob);
}

static uint32_t sample_row(void *opaque, const void *logits) {
    struct state *state = opaque;
    struct ld_sample sample;
    state->draw.row.logits = logits;
    state->draw.position++;
    if (ld_sampler_draw(state->sampler, &state->draw, &sample) != LD_SAMPLE_OK) {
        give_up("logitd could not sample a row");
    }
    state->draw.mirostat_mu = sample.mirostat_mu;
    return sample.token;
}

static void close_sampler(void *opaque) {
    struct state *state = opaque;
    ld_sampler_free(state->sampler);
    ld_history_free(state->history);
    free(state);
}

const struct contender logitd_contender = {open_sampler, sample_row, close_sampler};
const struct contender logitd_raw_contender = {open_sampler_with_logprob, sample_row,
                                               close_sampler};
