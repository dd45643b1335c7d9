/* The arithmetic that logitd does for itself, against the C library's. */
#include "sampling/cpu/kernels/fused.h"
#include "sampling/cpu/view.h"
#include "sampling/elementary.h"
#include "tests/sampling/fixture.h"

static void assert_same_float(float one, float other) {
    assert_true(isnan(one) ? isnan(other) : ld_float_bits(one) == ld_float_bits(other));
}

static void assert_widens(const struct ld_kernels *kernels, enum ld_format format, uint32_t first) {
    uint16_t halves[LD_BLOCK];
    for (uint32_t i = 0; i < LD_BLOCK; i++) {
        halves[i] = (uint16_t)(first + i);
    }
    float logits[LD_BLOCK];
    (format == LD_F16 ? kernels->widen_f16 : kernels->widen_bf16)(halves, logits);
    for (uint32_t i = 0; i < LD_BLOCK; i++) {
        float exact = half_value(halves[i], format);
        assert_same_float(logits[i], exact);
        assert_same_float(ld_row_logit((struct ld_row){halves, format, LD_BLOCK, NULL}, i), exact);
    }
}

static void every_16_bit_value_is_read_exactly(void **state) {
    (void)state;
    for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
        for (uint32_t first = 0; ld_simd_supported(simd) && first < 1 << 16; first += LD_BLOCK) {
            assert_widens(ld_kernels_for(simd), LD_F16, first);
            assert_widens(ld_kernels_for(simd), LD_BF16, first);
        }
    }
}

/* The product is a hair from half of the addend's last place, so that in float64 the sum rounds to
 * the midpoint of two floats. */
static void the_portable_multiply_add_rounds_once(void **state) {
    (void)state;
    struct random random = {1};
    for (int trial = 0; trial < 10000; trial++) {
        float hair = (float)random_below(&random, 300) * 0x1p-23F;
        float addend = 1 + (float)random_below(&random, 1 << 23) * 0x1p-23F;
        ld_four_floats a = (ld_four_floats){1, 1, -1, -1} * (1 + hair);
        ld_four_floats b = (ld_four_floats){1, 1, 1, 1} * (1 - hair) * 0x1p-24F;
        ld_four_floats c = (ld_four_floats){1, -1, 1, -1} * addend;
        ld_four_floats sums = ld_fused(a, b, c);
        for (int lane = 0; lane < 4; lane++) {
            assert_same_float(sums[lane], fmaf(a[lane], b[lane], c[lane]));
        }
    }
}

static void weights_are_accurate_and_the_same_in_every_set(void **state) {
    (void)state;
    struct random random = {2};
    struct ld_weighing weighing = ld_weighing_at(0, 1);
    for (int round = 0; round < 500; round++) {
        float logits[LD_BLOCK] = {0};
        for (uint32_t i = 1; i < LD_BLOCK; i++) {
            logits[i] = (float)(-80 * pow(random_uniform(&random), 4));
        }
        float portable[LD_BLOCK];
        ld_kernels_portable.weigh(logits, LD_BLOCK, weighing, portable);
        assert_true(portable[0] == 1);
        for (uint32_t i = 0; i < LD_BLOCK; i++) {
            assert_true(fabs(log((double)portable[i]) - logits[i]) < 3e-7 - 2e-8 * logits[i]);
        }
        for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
            if (ld_simd_supported(simd)) {
                float weights[LD_BLOCK];
                ld_kernels_for(simd)->weigh(logits, LD_BLOCK, weighing, weights);
                assert_memory_equal(weights, portable, sizeof weights);
            }
        }
    }
}

static void a_mass_is_the_sum_of_its_weights_in_units_in_every_set(void **state) {
    (void)state;
    struct random random = {5};
    for (int round = 0; round < 2000; round++) {
        struct ld_weighing weighing = ld_weighing_at(3, PICK(&random, 1e-38, 0.3, 1, 7, 1e30));
        double reach = PICK(&random, 0, 1e-6, 5, 40, INFINITY);
        float logits[LD_BLOCK];
        float weights[LD_BLOCK];
        uint64_t units = 0;
        for (uint32_t i = 0; i < LD_BLOCK; i++) {
            logits[i] = (float)(3 - reach * random_uniform(&random));
            weights[i] = ld_weight(logits[i], weighing);
            units += ld_units(weights[i]);
        }
        for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
            const struct ld_kernels *kernels = ld_kernels_for(simd);
            if (kernels != NULL) {
                assert_int_equal(kernels->units(logits, &weighing), units);
                assert_int_equal(kernels->split(logits, weights, LD_BLOCK, -FLT_MAX).units, units);
            }
        }
    }
}

static void log_and_exp_are_within_a_few_units_in_the_last_place(void **state) {
    (void)state;
    struct random random = {3};
    for (int trial = 0; trial < 100000; trial++) {
        double reach = PICK(&random, 1e-12, 1, 40, 700);
        double exponent = -reach * random_uniform(&random);
        double power = exp(exponent);
        assert_true(fabs(ld_exp(exponent) - power) <= 4 * DBL_EPSILON * power);
        power *= PICK(&random, 1, 1, 1e-15, 1e9);
        assert_true(fabs(ld_log(power) - log(power)) <= 4 * DBL_EPSILON * fabs(log(power)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_16_bit_value_is_read_exactly),
        cmocka_unit_test(the_portable_multiply_add_rounds_once),
        cmocka_unit_test(weights_are_accurate_and_the_same_in_every_set),
        cmocka_unit_test(a_mass_is_the_sum_of_its_weights_in_units_in_every_set),
        cmocka_unit_test(log_and_exp_are_within_a_few_units_in_the_last_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
