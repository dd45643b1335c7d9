#include "service/wire/decode_drawn.h"

#include "service/wire/columns.h"

#define SAME_STATUS(name)                                                                          \
    _Static_assert((int)LOGITD__V1__OUTCOME__OUTCOME_##name == (int)LD_SAMPLE_##name, #name)
SAME_STATUS(BAD_LOGIT);
SAME_STATUS(NOTHING_ALLOWED);
SAME_STATUS(NOT_DRAWN);

static bool check_columns(const Logitd__V1__DrawnRows *drawn, size_t rows, struct ld_error *error) {
    size_t listed = 0;
    for (size_t i = 0; i < drawn->n_top_counts; i++) {
        listed += drawn->top_counts[i];
    }
    return ld_check_column("tokens", drawn->n_tokens, rows, true, error) &&
           ld_check_column("outcomes", drawn->n_outcomes, rows, false, error) &&
           ld_check_column("logprobs", drawn->n_logprobs, rows, true, error) &&
           ld_check_column("ranks", drawn->n_ranks, rows, true, error) &&
           ld_check_column("top_counts", drawn->n_top_counts, rows, false, error) &&
           ld_check_column("details", drawn->n_details, rows, false, error) &&
           ((drawn->n_top_tokens == listed && drawn->n_top_logprobs == listed) ||
            LD_FAIL(error, LD_INVALID_ARGUMENT,
                    "top_counts add up to %zu, but there are %zu top_tokens and %zu top_logprobs",
                    listed, drawn->n_top_tokens, drawn->n_top_logprobs));
}

static bool decode_status(const Logitd__V1__DrawnRows *drawn, size_t row,
                          struct ld_row_outcome *outcome, struct ld_error *error) {
    outcome->status = drawn->n_outcomes == 0 ? LD_SAMPLE_OK : drawn->outcomes[row];
    return (outcome->status != LD_SAMPLE_BAD_WIDTH && outcome->status <= LD_SAMPLE_NOT_DRAWN) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "outcomes[%zu] is %d, which is no Outcome", row,
                   (int)outcome->status);
}

static bool decode_details(const Logitd__V1__Details *details, struct ld_row_outcome *outcome,
                           struct ld_error *error) {
    outcome->entropy = details->entropy;
    outcome->token_logprobs = details->token_logprobs;
    outcome->token_logprob_count = (uint32_t)details->n_token_logprobs;
    outcome->kept = (uint32_t *)details->kept;
    outcome->kept_count = (uint32_t)details->n_kept;
    outcome->kept_total = details->kept_count;
    return details->checkpoint.len == 0 ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "a drawn row has no checkpoint; leave it empty");
}

struct ld_row_outcome *ld_decode_drawn(const Logitd__V1__Step *step, struct ld_arena *arena,
                                       struct ld_error *error) {
    const Logitd__V1__DrawnRows *drawn = step->drawn;
    if (!check_columns(drawn, step->n_sequences, error)) {
        return NULL;
    }
    struct ld_row_outcome *outcomes = LD_ARENA_NEW(arena, struct ld_row_outcome, drawn->n_tokens);
    struct ld_logprob *top = LD_ARENA_NEW(arena, struct ld_logprob, drawn->n_top_tokens);
    if (outcomes == NULL || top == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < drawn->n_top_tokens; i++) {
        top[i] = (struct ld_logprob){(uint32_t)drawn->top_tokens[i], drawn->top_logprobs[i]};
    }
    for (size_t i = 0; i < drawn->n_tokens; top += outcomes[i++].top_count) {
        outcomes[i] = (struct ld_row_outcome){
            .token = (uint32_t)drawn->tokens[i],
            .logprob = drawn->logprobs[i],
            .rank = drawn->ranks[i],
            .top_count = drawn->n_top_counts == 0 ? 0 : drawn->top_counts[i],
            .top = top};
        if (!decode_status(drawn, i, &outcomes[i], error) ||
            (drawn->n_details > 0 && !decode_details(drawn->details[i], &outcomes[i], error))) {
            return NULL;
        }
    }
    return outcomes;
}
