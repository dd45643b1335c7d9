/* Calls that must succeed, and assertions on those that must not. */
#pragma once

#include <logitd/logitd.h>

#include "tests/unit.h"

#define TOKENS(...)                                                                                \
    ((logitd_tokens){(logitd_token[]){__VA_ARGS__},                                                \
                     sizeof((logitd_token[]){__VA_ARGS__}) / sizeof(logitd_token)})

/* `call` reports to a variable named `error`, and its message must hold `words`. */
#define EXPECT_REFUSAL(call, code, words)                                                          \
    do {                                                                                           \
        logitd_error error = {0};                                                                  \
        assert_false(call);                                                                        \
        expect_error(&error, code, words);                                                         \
    } while (0)

void expect_error(const logitd_error *error, logitd_code code, const char *words);
void expect_token(const logitd_result *result, logitd_token token);

/* "</s>", which ends, and then "a", "b" and "c". */
logitd_vocabulary *letters(void);
enum {
    LETTERS = 4
};

/* Takes over the vocabulary. */
logitd_sequence *open_with(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                           const logitd_options *options);
/* Over `width` tokens without text. */
logitd_sequence *open_greedy(logitd_sampler *sampler, size_t width);

/* Makes row i favour token `first` + i. */
void favour(float *logits, size_t rows, size_t width, logitd_token first);
/* Submits that many rows for the one sequence. */
logitd_pending *submit_rows(logitd_sampler *sampler, logitd_sequence *sequence, const float *logits,
                            size_t rows, size_t width);
/* Waits, and expects the tokens that `favour` chose. */
void expect_favoured(logitd_pending *pending, size_t rows, size_t width, logitd_token first);
