/* The linker sends this program's calls for memory here, to be counted or failed. */
#include "tests/sampling/scenario.h"

static uint64_t allocations;
static uint64_t failing = UINT64_MAX;

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return allocations++ == failing ? NULL : __real_##name arguments;                          \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))

static void a_warm_draw_allocates_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t before = allocations;
        struct scenario scenario = scenario_make(seed, 3000);
        assert_true(allocations > before);
        struct ld_draw draw = scenario_draw(&scenario);
        if (seed % 2 == 1) {
            scenario_add_samplers(&scenario, &draw);
        }
        before = allocations;
        assert_true(ld_sampler_reserve(sampler_for(LD_SIMD_SCALAR), scenario.width));
        draw_everywhere(&draw);
        assert_int_equal(allocations, before);
        scenario_free(&scenario);
    }
}

static void a_sampler_that_cannot_grow_keeps_its_room(void **state) {
    (void)state;
    failing = allocations;
    assert_null(ld_sampler_new(LD_SIMD_SCALAR));
    struct ld_sampler *sampler = ld_sampler_new(LD_SIMD_SCALAR);
    assert_true(ld_sampler_reserve(sampler, 2));
    failing = allocations;
    assert_false(ld_sampler_reserve(sampler, 1000));

    struct ld_parameters parameters = ld_parameters_default();
    parameters.top_k = 1;
    struct ld_draw draw = {.row = ROW(0, 1), .parameters = &parameters};
    struct ld_sample sample;
    assert_int_equal(ld_sampler_draw(sampler, &draw, &sample), LD_SAMPLE_OK);
    assert_int_equal(sample.token, 1);
    ld_sampler_free(sampler);
}

static void a_history_that_cannot_grow_is_unchanged(void **state) {
    (void)state;
    const uint32_t prompt[] = {LD_MAX_WIDTH - 1};
    for (uint64_t spared = 0; spared < 2; spared++) {
        failing = allocations + spared;
        assert_null(ld_history_new(prompt, 1));
    }
    struct ld_history *history = ld_history_new(prompt, 1);
    failing = allocations;
    uint32_t token = 0;
    while (token < 1000 && ld_history_push(history, token)) {
        token++;
    }
    assert_true(token < 1000);
    assert_int_equal(ld_history_seen(history).count, 1 + token);
    for (uint64_t spared = 0; spared < 2; spared++) {
        failing = allocations + spared;
        assert_null(ld_history_copy(history));
    }
    assert_true(ld_history_push(history, token));
    assert_int_equal(ld_history_seen(history).count, 2 + token);
    ld_history_free(history);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warm_draw_allocates_nothing),
        cmocka_unit_test(a_sampler_that_cannot_grow_keeps_its_room),
        cmocka_unit_test(a_history_that_cannot_grow_is_unchanged),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
