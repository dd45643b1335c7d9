/* Generates a JSON value in this process. Prints: [true,true] */
#include <logitd/logitd.h>
#include <stdio.h>
#include <stdlib.h>

static logitd_error error;

static void check(const void *result) {
    if (result == NULL) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    logitd_text pieces[] = {{"[", 1}, {"]", 1}, {",", 1}, {"true", 4}, {"false", 5}, {"maybe", 5}};
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_pieces((logitd_texts){pieces, 6}, NULL, &error);
    check(vocabulary);
    logitd_sampler *sampler = logitd_sampler_new(&error);
    check(sampler);

    logitd_constraint constraint = logitd_constraint_default();
    constraint.json_schema = logitd_text_of(
        "{\"type\": \"array\", \"items\": {\"type\": \"boolean\"}, \"maxItems\": 2}");
    logitd_options options = logitd_options_default();
    options.seed = 7;
    options.top_p = 0.9;
    options.constraint = &constraint;
    logitd_sequence *sequence = logitd_open(sampler, vocabulary, &options, &error);
    check(sequence);

    const logitd_result *result;
    do {
        const float logits[] = {0, 0, 4, 5, 1, 9}; /* from your model */
        result = logitd_sample(sequence, logits, LOGITD_F32, 6, &error);
        check(result);
        fputs(result->text.data, stdout);
    } while (result->finish == LOGITD_FINISH_NONE);
    puts("");

    logitd_sampler_free(sampler);
    logitd_vocabulary_free(vocabulary);
    return 0;
}
