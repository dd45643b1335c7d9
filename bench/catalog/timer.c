/* Times catalogs through the public library, for catalog_bench.py. Times are seconds of the
 * thread's processor time, and any failure ends the process. */
#include <logitd/logitd.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 64
};

struct bench {
    logitd_sampler *sampler;
    logitd_vocabulary *vocabulary;
    logitd_catalog *catalog;
    logitd_sequence *search;
};

struct bench *bench_open(const char *path, size_t size, double *seconds);
void bench_close(struct bench *bench);
void bench_decode(struct bench *bench, const float *rows, size_t length, double *seconds,
                  double *allowed);
void bench_start_search(struct bench *bench, uint32_t width, bool after_mask);
size_t bench_step_search(struct bench *bench, const float *rows, int64_t *parents, int64_t *tokens,
                         double *scores, double *seconds);

static logitd_error error;

static void require(const void *result) {
    if (result == NULL) {
        fprintf(stderr, "error: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct bench *bench_open(const char *path, size_t size, double *seconds) {
    struct bench *bench = calloc(1, sizeof *bench);
    require(bench);
    require(bench->sampler = logitd_sampler_new(&error));
    require(bench->vocabulary = logitd_vocabulary_of_size(size, NULL, &error));
    double start = now();
    require(bench->catalog = logitd_catalog_from_file(path, &error));
    *seconds = now() - start;
    return bench;
}

void bench_close(struct bench *bench) {
    logitd_sampler_free(bench->sampler);
    logitd_vocabulary_free(bench->vocabulary);
    logitd_catalog_free(bench->catalog);
    free(bench);
}

/* Draws one batch of items. For each position, gives a row's time and its allowed tokens. */
void bench_decode(struct bench *bench, const float *rows, size_t length, double *seconds,
                  double *allowed) {
    logitd_sequence *sequences[BATCH];
    logitd_options options = logitd_options_default();
    options.catalog = bench->catalog;
    for (size_t i = 0; i < BATCH; i++) {
        require(sequences[i] = logitd_open(bench->sampler, bench->vocabulary, &options, &error));
    }
    logitd_batch batch = logitd_batch_of(sequences, BATCH, rows, LOGITD_F32,
                                         logitd_vocabulary_size(bench->vocabulary));
    for (size_t position = 0; position < length; position++) {
        double start = now();
        logitd_results results = logitd_step(bench->sampler, &batch, &error);
        seconds[position] = (now() - start) / BATCH;
        require(results);
        for (size_t i = 0; i < BATCH; i++) {
            error = results[i]->error == NULL ? error : *results[i]->error;
            require(results[i]->error == NULL ? results : NULL);
        }
    }
    /* Counting comes afterwards, so that it warms no cache for the steps. */
    for (size_t position = length; position-- > 0;) {
        for (size_t i = 0; i < BATCH; i++) {
            require(logitd_rewind(sequences[i], 1, &error));
        }
        logitd_results masks = logitd_allowed_tokens(bench->sampler, sequences, BATCH, &error);
        require(masks);
        allowed[position] = 0;
        for (size_t i = 0; i < BATCH; i++) {
            allowed[position] += (double)masks[i]->allowed.count / BATCH;
        }
    }
    for (size_t i = 0; i < BATCH; i++) {
        logitd_close(sequences[i]);
    }
}

void bench_start_search(struct bench *bench, uint32_t width, bool after_mask) {
    logitd_options options = logitd_options_default();
    logitd_beam_options beams = logitd_beam_options_of(width);
    options.catalog = bench->catalog;
    beams.length_penalty = 0;
    beams.normalise = after_mask ? LOGITD_NORMALISE_AFTER_MASK : LOGITD_NORMALISE_BEFORE_MASK;
    logitd_close(bench->search);
    require(bench->search =
                logitd_open_beams(bench->sampler, bench->vocabulary, &options, &beams, &error));
}

/* Returns how many beams run on or, at the last step, have finished. */
size_t bench_step_search(struct bench *bench, const float *rows, int64_t *parents, int64_t *tokens,
                         double *scores, double *seconds) {
    double start = now();
    const logitd_result *step = logitd_sample(bench->search, rows, LOGITD_F32,
                                              logitd_vocabulary_size(bench->vocabulary), &error);
    *seconds = now() - start;
    require(step);
    size_t count = step->running_count > 0 ? step->running_count : step->finished_count;
    for (size_t i = 0; i < count; i++) {
        const logitd_result *beam = step->running_count > 0 ? step->running[i] : step->finished[i];
        parents[i] = (int64_t)beam->parent;
        tokens[i] = beam->token;
        scores[i] = beam->score;
    }
    return count;
}
