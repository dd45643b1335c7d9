/* Prints a line for each token of a GGUF file, as logitd sees it: its kind, and its piece in hex.
 * Given a regex too, it does so under that, where each token is the first. */
#include <logitd/llama.h>
#include <stdio.h>
#include <stdlib.h>

static logitd_error error;

static void check(const void *result) {
    if (result == NULL) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static void describe(logitd_sequence *sequence, float *row, size_t width, size_t token,
                     bool is_constrained) {
    row[token] = 1;
    const logitd_result *result = logitd_sample(sequence, row, LOGITD_F32, width, &error);
    check(result);
    row[token] = 0;
    if ((size_t)result->token != token) {
        puts(is_constrained ? "masked" : "padding");
    } else {
        bool ends = result->finish == LOGITD_FINISH_STOP;
        printf("%s ", ends ? "end" : result->text.size == 0 ? "special" : "text");
        for (size_t i = 0; i < result->piece.size; i++) {
            printf("%02x", (unsigned char)result->piece.data[i]);
        }
        puts("");
    }
    check(logitd_rewind(sequence, 1, &error));
}

int main(int argc, char **argv) {
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = argc > 1 ? llama_model_load_from_file(argv[1], parameters) : NULL;
    check(model);
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_llama(llama_model_get_vocab(model), &error);
    check(vocabulary);
    llama_model_free(model);

    logitd_options options = logitd_options_default();
    options.temperature = 0;
    options.max_tokens = 1; /* so that no part of a character is held back */
    logitd_constraint constraint = logitd_constraint_default();
    if (argc > 2) {
        constraint.regex = logitd_text_of(argv[2]);
        options.constraint = &constraint;
    }
    logitd_sampler *sampler = logitd_sampler_new(&error);
    logitd_sequence *sequence = logitd_open(sampler, vocabulary, &options, &error);
    check(sequence);
    size_t width = logitd_vocabulary_size(vocabulary);
    float *row = calloc(width, sizeof *row);
    check(row);
    for (size_t token = 0; token < width; token++) {
        describe(sequence, row, width, token, argc > 2);
    }
    free(row);
    logitd_sampler_free(sampler);
    logitd_vocabulary_free(vocabulary);
    return 0;
}
