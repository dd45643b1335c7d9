#include "tests/library/calls.h"

#include <stdlib.h>

void expect_error(const logitd_error *error, logitd_code code, const char *words) {
    assert_non_null(error);
    if (error->code != code || strstr(error->message, words) == NULL) {
        fail_msg("expected %d with \"%s\", not %d: %s", code, words, error->code, error->message);
    }
}

void expect_token(const logitd_result *result, logitd_token token) {
    assert_non_null(result);
    if (result->error != NULL) {
        fail_msg("%s", result->error->message);
    }
    assert_int_equal(result->token, token);
}

logitd_vocabulary *letters(void) {
    const logitd_text pieces[LETTERS] = {{"</s>", 4}, {"a", 1}, {"b", 1}, {"c", 1}};
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = TOKENS(0);
    return logitd_vocabulary_from_pieces((logitd_texts){pieces, LETTERS}, &options, NULL);
}

logitd_sequence *open_with(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                           const logitd_options *options) {
    logitd_error error;
    logitd_sequence *sequence = logitd_open(sampler, vocabulary, options, &error);
    if (sequence == NULL) {
        fail_msg("%s", error.message);
    }
    logitd_vocabulary_free(vocabulary);
    return sequence;
}

logitd_sequence *open_greedy(logitd_sampler *sampler, size_t width) {
    logitd_options options = logitd_options_default();
    options.temperature = 0;
    return open_with(sampler, logitd_vocabulary_of_size(width, NULL, NULL), &options);
}

void favour(float *logits, size_t rows, size_t width, logitd_token first) {
    memset(logits, 0, rows * width * sizeof *logits);
    for (size_t i = 0; i < rows; i++) {
        logits[i * width + ((size_t)first + i) % width] = 50;
    }
}

logitd_pending *submit_rows(logitd_sampler *sampler, logitd_sequence *sequence, const float *logits,
                            size_t rows, size_t width) {
    logitd_sequence **sequences = calloc(rows, sizeof *sequences);
    assert_non_null(sequences);
    for (size_t i = 0; i < rows; i++) {
        sequences[i] = sequence;
    }
    logitd_batch batch = logitd_batch_of(sequences, rows, logits, LOGITD_F32, width);
    logitd_error error;
    logitd_pending *pending = logitd_submit(sampler, &batch, &error);
    free(sequences);
    if (pending == NULL) {
        fail_msg("%s", error.message);
    }
    return pending;
}

void expect_favoured(logitd_pending *pending, size_t rows, size_t width, logitd_token first) {
    logitd_results results = logitd_wait(pending);
    for (size_t i = 0; i < rows; i++) {
        expect_token(results[i], (logitd_token)(((size_t)first + i) % width));
    }
}
