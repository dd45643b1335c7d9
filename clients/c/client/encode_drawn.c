#include "clients/c/client/encode_drawn.h"

enum {
    MAX_NUMBERS_SIZE = 48, /* those that any row may have */
    MAX_ENTRY_SIZE = 7,    /* a token, and a logprob */
};

size_t ld_drawn_size(const struct ld_row_outcome *outcome) {
    return MAX_NUMBERS_SIZE + MAX_ENTRY_SIZE * ((size_t)outcome->top_count + outcome->kept_count +
                                                outcome->token_logprob_count);
}

static bool has_details(const struct ld_row_outcome *outcome) {
    return outcome->entropy != 0 || outcome->kept_total > 0 || outcome->token_logprob_count > 0;
}

#define NEW_COLUMN(arena, column, count)                                                           \
    ((column) = ld_arena_allocate(arena, count, sizeof *(column)))

static bool encode_details(const struct ld_row_outcome *const *outcomes, size_t count,
                           Logitd__V1__DrawnRows *drawn, struct ld_arena *arena) {
    Logitd__V1__Details *details = LD_ARENA_NEW(arena, Logitd__V1__Details, count);
    if (details == NULL || NEW_COLUMN(arena, drawn->details, count) == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        logitd__v1__details__init(&details[i]);
        details[i].entropy_option_case = LOGITD__V1__DETAILS__ENTROPY_OPTION_ENTROPY;
        details[i].entropy = outcomes[i]->entropy;
        details[i].token_logprobs = outcomes[i]->token_logprobs;
        details[i].n_token_logprobs = outcomes[i]->token_logprob_count;
        details[i].kept = (int32_t *)outcomes[i]->kept;
        details[i].n_kept = outcomes[i]->kept_count;
        details[i].kept_count = outcomes[i]->kept_total;
        drawn->details[drawn->n_details++] = &details[i];
    }
    return true;
}

static void add_row(Logitd__V1__DrawnRows *drawn, const struct ld_row_outcome *outcome) {
    drawn->tokens[drawn->n_tokens++] = (int32_t)outcome->token;
    drawn->logprobs[drawn->n_logprobs++] = outcome->logprob;
    drawn->ranks[drawn->n_ranks++] = outcome->rank;
    drawn->outcomes[drawn->n_outcomes++] = outcome->status;
    drawn->top_counts[drawn->n_top_counts++] = outcome->top_count;
    for (size_t i = 0; i < outcome->top_count; i++) {
        drawn->top_tokens[drawn->n_top_tokens++] = (int32_t)outcome->top[i].token;
        drawn->top_logprobs[drawn->n_top_logprobs++] = outcome->top[i].logprob;
    }
}

Logitd__V1__DrawnRows *ld_encode_drawn(const struct ld_row_outcome *const *outcomes, size_t count,
                                       struct ld_arena *arena) {
    size_t listed = 0;
    bool any_details = false;
    for (size_t i = 0; i < count; i++) {
        listed += outcomes[i]->top_count;
        any_details |= has_details(outcomes[i]);
    }
    Logitd__V1__DrawnRows *drawn = LD_ARENA_NEW(arena, Logitd__V1__DrawnRows, 1);
    if (drawn == NULL) {
        return NULL;
    }
    logitd__v1__drawn_rows__init(drawn);
    if (!NEW_COLUMN(arena, drawn->tokens, count) || !NEW_COLUMN(arena, drawn->logprobs, count) ||
        !NEW_COLUMN(arena, drawn->ranks, count) || !NEW_COLUMN(arena, drawn->outcomes, count) ||
        !NEW_COLUMN(arena, drawn->top_counts, count) ||
        !NEW_COLUMN(arena, drawn->top_tokens, listed) ||
        !NEW_COLUMN(arena, drawn->top_logprobs, listed)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        add_row(drawn, outcomes[i]);
    }
    return !any_details || encode_details(outcomes, count, drawn, arena) ? drawn : NULL;
}
