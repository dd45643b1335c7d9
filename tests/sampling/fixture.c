#include "tests/sampling/fixture.h"

#include <float.h>

static struct ld_sampler *samplers[LD_SIMD_COUNT];

/* SplitMix64. */
uint64_t random_bits(struct random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

uint32_t random_below(struct random *random, uint32_t limit) {
    return (uint32_t)((random_bits(random) >> 32) * limit >> 32);
}

double random_uniform(struct random *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

double random_normal(struct random *random) {
    double sum = -3;
    for (int i = 0; i < 6; i++) {
        sum += random_uniform(random);
    }
    return sum * sqrt(2);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count > 0 ? count : 1, size);
    assert_non_null(memory);
    return memory;
}

float half_value(uint16_t half, enum ld_format format) {
    int fraction_bits = format == LD_F16 ? 10 : 7;
    int top_exponent = 0x7FFF >> fraction_bits;
    int exponent = (half & 0x7FFF) >> fraction_bits;
    int fraction = half & ((1 << fraction_bits) - 1);
    int shift = top_exponent / 2 + fraction_bits;
    double magnitude = ldexp(fraction, 1 - shift);
    if (exponent == top_exponent) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    } else if (exponent > 0) {
        magnitude = ldexp(fraction + (1 << fraction_bits), exponent - shift);
    }
    return (float)(half >> 15 ? -magnitude : magnitude);
}

static uint16_t half_of(float logit, enum ld_format format) {
    uint32_t bits;
    memcpy(&bits, &logit, sizeof bits);
    if (format == LD_BF16) {
        return (uint16_t)(bits >> 16);
    }
    uint32_t magnitude = ((bits & INT32_MAX) >> 13) - ((127 - 15) << 10);
    if (!isfinite(logit)) {
        magnitude = isnan(logit) ? 0x7E00 : 0x7C00;
    } else if (fabsf(logit) > 65504) {
        magnitude = 0x7BFF;
    } else if (fabsf(logit) < 0x1p-14F) {
        magnitude = (uint32_t)(fabsf(logit) * 0x1p24F);
    }
    return (uint16_t)((bits >> 16 & 0x8000) | magnitude);
}

float representable(float logit, enum ld_format format) {
    return format == LD_F32 ? logit : half_value(half_of(logit, format), format);
}

void encode(const float *logits, uint32_t count, enum ld_format format, void *out) {
    if (format == LD_F32) {
        memcpy(out, logits, count * sizeof *logits);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint16_t half = half_of(logits[i], format);
        memcpy((char *)out + i * sizeof half, &half, sizeof half);
    }
}

int make_samplers(void **state) {
    (void)state;
    for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
        if (!ld_simd_supported(simd)) {
            print_message("This processor cannot test the %s kernels.\n", ld_simd_name(simd));
            continue;
        }
        samplers[simd] = ld_sampler_new(simd);
        if (samplers[simd] == NULL || !ld_sampler_reserve(samplers[simd], LD_MAX_WIDTH)) {
            return -1;
        }
    }
    return 0;
}

int free_samplers(void **state) {
    (void)state;
    for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
        ld_sampler_free(samplers[simd]);
    }
    return 0;
}

struct ld_sampler *sampler_for(enum ld_simd simd) {
    return samplers[simd];
}

static struct outcome draw_with(struct ld_sampler *sampler, const struct ld_draw *draw) {
    struct ld_sample sample;
    struct outcome outcome = {.status = ld_sampler_draw(sampler, draw, &sample)};
    outcome.token = sample.token;
    outcome.logprob = sample.logprob;
    outcome.rank = sample.rank;
    outcome.entropy = sample.entropy;
    outcome.kept_total = sample.kept_total;
    outcome.mirostat_mu = sample.mirostat_mu;
    outcome.top_count = sample.top_count;
    assert_true(sample.top_count <= draw->parameters->top_logprobs);
    for (uint32_t i = 0; i < sample.top_count; i++) {
        outcome.top[i] = sample.top[i];
    }
    return outcome;
}

void assert_same_outcome(const struct outcome *one, const struct outcome *other) {
    assert_int_equal(one->status, other->status);
    assert_int_equal(one->token, other->token);
    assert_memory_equal(&one->logprob, &other->logprob, sizeof one->logprob);
    assert_int_equal(one->rank, other->rank);
    assert_memory_equal(&one->entropy, &other->entropy, sizeof one->entropy);
    assert_int_equal(one->kept_total, other->kept_total);
    assert_true(one->mirostat_mu == other->mirostat_mu);
    assert_int_equal(one->top_count, other->top_count);
    assert_memory_equal(one->top, other->top, one->top_count * sizeof *one->top);
}

struct outcome draw_everywhere(const struct ld_draw *draw) {
    char message[200];
    if (!ld_parameters_check(draw->parameters, draw->row.width, message, sizeof message)) {
        fail_msg("%s", message);
    }
    struct outcome portable = draw_with(samplers[LD_SIMD_SCALAR], draw);
    for (enum ld_simd simd = LD_SIMD_SCALAR + 1; simd < LD_SIMD_COUNT; simd++) {
        if (samplers[simd] != NULL) {
            struct outcome vector = draw_with(samplers[simd], draw);
            assert_same_outcome(&portable, &vector);
        }
    }
    return portable;
}

struct outcome draw_row(struct ld_row row, const struct ld_parameters *parameters) {
    return draw_everywhere(&(struct ld_draw){.row = row, .parameters = parameters});
}

bool logprob_is_close(float logprob, double exact) {
    exact = fmax(exact, -FLT_MAX);
    return fabs(logprob - exact) <= 1e-5 + 1e-6 * fabs(exact);
}
