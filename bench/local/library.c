/* One batch of the C library's sequences, as Python's ctypes can call it. */
#include <logitd/logitd.h>

enum {
    MOST_ROWS = 4096
};

bool bench_open(size_t rows, size_t width, double temperature, int top_k, double top_p);
bool bench_step(const float *logits, logitd_token *tokens);

static struct {
    logitd_sampler *sampler;
    logitd_sequence *sequences[MOST_ROWS];
    size_t rows;
    size_t width;
} bench;

/* A row's seed is its index. */
bool bench_open(size_t rows, size_t width, double temperature, int top_k, double top_p) {
    logitd_sampler_free(bench.sampler);
    bench.sampler = logitd_sampler_new(NULL);
    bench.rows = rows;
    bench.width = width;
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(width, NULL, NULL);
    logitd_options options = logitd_options_default();
    options.temperature = temperature;
    options.top_k = top_k;
    options.top_p = top_p;
    options.logprobs = 0;
    bool opened = rows <= MOST_ROWS;
    for (options.seed = 0; opened && options.seed < rows; options.seed++) {
        bench.sequences[options.seed] = logitd_open(bench.sampler, vocabulary, &options, NULL);
        opened = bench.sequences[options.seed] != NULL;
    }
    logitd_vocabulary_free(vocabulary);
    return opened;
}

bool bench_step(const float *logits, logitd_token *tokens) {
    logitd_batch batch =
        logitd_batch_of(bench.sequences, bench.rows, logits, LOGITD_F32, bench.width);
    logitd_results results = logitd_step(bench.sampler, &batch, NULL);
    for (size_t i = 0; results != NULL && i < bench.rows; i++) {
        tokens[i] = results[i]->token;
    }
    return results != NULL;
}
