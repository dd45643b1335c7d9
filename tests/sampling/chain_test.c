/* The further samplers under hostile rows and settings. Their values are compared with the engines'
 * in tests/model; every draw here also compares the kernel sets. */
#include "sampling/repeats.h"
#include "sampling/stages.h"
#include "tests/sampling/scenario.h"

static void the_token_is_kept_and_the_kept_set_sums_to_one(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4000; seed++) {
        struct scenario scenario = scenario_make(seed, seed % 200 == 0 ? 100000 : 1000);
        struct ld_draw draw = scenario_draw(&scenario);
        scenario.parameters.logprobs_at = LD_LOGPROBS_NONE;
        enum ld_sample_status status = draw_everywhere(&draw).status;
        scenario_add_samplers(&scenario, &draw);
        struct outcome bare = draw_everywhere(&draw);
        assert_int_equal(bare.status, status);

        scenario.parameters.logprobs_at = LD_LOGPROBS_FINAL;
        scenario.parameters.top_logprobs = scenario.parameters.max_kept = LD_MAX_TOP_LOGPROBS;
        scenario.parameters.entropy = true;
        struct outcome outcome = draw_everywhere(&draw);
        assert_int_equal(outcome.token, bare.token);
        if (status == LD_SAMPLE_OK && outcome.kept_total <= LD_MAX_TOP_LOGPROBS) {
            double mass = 0;
            double entropy = 0;
            bool listed = false;
            for (uint32_t i = 0; i < outcome.top_count; i++) {
                assert_true(scenario.allowed[outcome.top[i].token]);
                listed |= outcome.top[i].token == outcome.token;
                double logprob = outcome.top[i].logprob;
                mass += exp(logprob);
                entropy -= exp(logprob) * logprob;
            }
            assert_int_equal(outcome.top_count, outcome.kept_total);
            assert_true(listed && fabs(mass - 1) < 1e-5 && fabs(entropy - outcome.entropy) < 1e-4);
        }
        scenario_free(&scenario);
    }
}

static void the_chain_draws_what_the_fused_path_does(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct scenario scenario = scenario_make(seed, 3000);
        struct ld_draw draw = scenario_draw(&scenario);
        assert_true(ld_stages_fuse(&scenario.parameters));
        struct outcome fused = draw_everywhere(&draw);
        /* With no recent tokens, nothing is drawn again. */
        scenario.parameters.redraw_window = 1;
        assert_false(ld_stages_fuse(&scenario.parameters));
        assert_int_equal(draw_everywhere(&draw).token, fused.token);
        scenario_free(&scenario);
    }
}

static void repeats_are_those_that_plain_comparison_finds(void **state) {
    (void)state;
    struct random random = {1};
    for (int round = 0; round < 3000; round++) {
        uint32_t tokens[60] = {0};
        uint32_t count = random_below(&random, COUNT_OF(tokens));
        uint32_t period = 1 + random_below(&random, 5);
        for (uint32_t i = 0; i < count; i++) {
            bool repeats = i >= period && random_below(&random, 8) > 0;
            tokens[i] = repeats ? tokens[i - period] : random_below(&random, 3);
        }
        uint32_t shortest = random_below(&random, 4);
        uint32_t longest = shortest + (uint32_t)PICK(&random, 0, 1, 5, 100);
        struct ld_repeats repeats;
        struct ld_repeat repeat;
        ld_repeats_start(&repeats, (struct ld_recent){tokens, count}, shortest, longest);
        for (uint32_t next = count; next-- > 0;) {
            uint32_t length = 0;
            while (length < longest && length < next &&
                   tokens[next - 1 - length] == tokens[count - 1 - length]) {
                length++;
            }
            if (length >= shortest) {
                assert_true(ld_repeats_next(&repeats, &repeat));
                assert_int_equal(repeat.length, length);
                assert_int_equal(repeat.next, tokens[next]);
            }
        }
        assert_false(ld_repeats_next(&repeats, &repeat));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_token_is_kept_and_the_kept_set_sums_to_one),
        cmocka_unit_test(the_chain_draws_what_the_fused_path_does),
        cmocka_unit_test(repeats_are_those_that_plain_comparison_finds),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
