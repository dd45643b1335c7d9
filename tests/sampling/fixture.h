/* What the sampling suites share: seeded randomness, rows in each format, and a checked draw. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sampling/cpu/sampler.h"
#include "tests/unit.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PICK(random, ...)                                                                          \
    ((const double[]){__VA_ARGS__}[random_below(random, COUNT_OF(((double[]){__VA_ARGS__})))])
/* An f32 row of the given logits. */
#define ROW(...)                                                                                   \
    ((struct ld_row){(const float[]){__VA_ARGS__}, LD_F32, COUNT_OF(((float[]){__VA_ARGS__})),     \
                     NULL})

struct random {
    uint64_t state;
};

uint64_t random_bits(struct random *random);
uint32_t random_below(struct random *random, uint32_t limit);
double random_uniform(struct random *random);
/* Close to a standard normal, and the same on every machine. */
double random_normal(struct random *random);

/* Zeroed, and fails the test when memory runs out. */
void *allocate(size_t count, size_t size);

/* The value of a 16-bit pattern, by the book. */
float half_value(uint16_t half, enum ld_format format);
/* The nearest value toward zero that the format holds. */
float representable(float logit, enum ld_format format);
/* Writes logits that the format holds. */
void encode(const float *logits, uint32_t count, enum ld_format format, void *out);

/* cmocka group hooks: they make and free one sampler for each supported kernel set. */
int make_samplers(void **state);
int free_samplers(void **state);
/* NULL if the set is not supported. It has room for the widest row. */
struct ld_sampler *sampler_for(enum ld_simd simd);

struct outcome {
    enum ld_sample_status status;
    uint32_t token;
    float logprob;
    uint32_t rank;
    float entropy;
    uint32_t kept_total;
    double mirostat_mu;
    uint32_t top_count;
    struct ld_logprob top[LD_MAX_TOP_LOGPROBS];
};

/* Draws with every kernel set, and fails the test unless they agree to the bit. */
struct outcome draw_everywhere(const struct ld_draw *draw);
struct outcome draw_row(struct ld_row row, const struct ld_parameters *parameters);
void assert_same_outcome(const struct outcome *one, const struct outcome *other);

/* The documented tolerance. */
bool logprob_is_close(float logprob, double exact);
