/* Searches for the two likeliest words, and then scores a third. Prints: by bz ax -0.80 */
#include <logitd/logitd.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BEAMS = 2,
    WIDTH = 5
};

static logitd_error error;

static void check(const void *result) {
    if (result == NULL) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* Stands in for a model. */
static const float logits[BEAMS][WIDTH] = {{1.8F, 2, 0, 3, 2.5F}, {1.8F, 2, 0, 3, 2.5F}};

static void search_words(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                         logitd_options options) {
    logitd_beam_options beams = logitd_beam_options_of(BEAMS);
    logitd_sequence *search = logitd_open_beams(sampler, vocabulary, &options, &beams, &error);
    check(search);
    const logitd_result *step;
    do {
        /* One row for each running beam. The next step's row i goes on from this step's row
         * step->running[i]->parent, with the token step->running[i]->token. */
        step = logitd_sample(search, logits, LOGITD_F32, WIDTH, &error);
        check(step);
    } while (step->running_count > 0);

    size_t count;
    const logitd_hypothesis *const *best = logitd_hypotheses(search, &count);
    for (size_t i = 0; i < count; i++) {
        printf("%s ", best[i]->text.data);
    }
}

static void score_word(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                       logitd_options options) {
    options.logprobs = 0;
    options.logprobs_at = LOGITD_LOGPROBS_AT_ADJUSTED;
    logitd_sequence *sequence = logitd_open(sampler, vocabulary, &options, &error);
    check(sequence);
    const logitd_token word[] = {0, 2};
    const logitd_tokens given = {word, 2};
    logitd_batch batch = logitd_batch_of(&sequence, 1, logits, LOGITD_F32, WIDTH);
    batch.given_tokens = &given;
    logitd_results results = logitd_step(sampler, &batch, &error);
    check(results);
    printf("%s%s %.2f\n", results[0]->text.data, results[1]->text.data,
           results[0]->logprob + results[1]->logprob);
}

int main(void) {
    logitd_text pieces[WIDTH] = {{"a", 1}, {"b", 1}, {"x", 1}, {"y", 1}, {"z", 1}};
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_pieces((logitd_texts){pieces, WIDTH}, NULL, &error);
    check(vocabulary);
    logitd_sampler *sampler = logitd_sampler_new(&error);
    check(sampler);
    logitd_constraint constraint = logitd_constraint_default();
    constraint.regex = logitd_text_of("ax|b[yz]");
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;

    search_words(sampler, vocabulary, options);
    score_word(sampler, vocabulary, options);

    logitd_sampler_free(sampler);
    logitd_vocabulary_free(vocabulary);
    return 0;
}
