/* Seeded draws against the float64 reference. Every draw also compares the kernel sets. */
#include "sampling/cpu/cut.h"
#include "tests/sampling/reference.h"

static void judge_scenarios(uint64_t first_seed, uint32_t count, uint32_t widest) {
    uint32_t sampled = 0;
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        struct scenario scenario = scenario_make(seed, widest);
        struct ld_draw draw = scenario_draw(&scenario);
        struct outcome outcome = draw_everywhere(&draw);
        const char *fault = reference_judge(&scenario, &outcome);
        scenario_free(&scenario);
        if (fault != NULL) {
            fail_msg("scenario %llu has the wrong %s", (unsigned long long)seed, fault);
        }
        sampled += outcome.status == LD_SAMPLE_OK;
    }
    assert_true(sampled > count * 3 / 4);
}

static void narrow_rows_match_the_reference(void **state) {
    (void)state;
    judge_scenarios(0, 5000, 3000);
}

static void wide_rows_match_the_reference(void **state) {
    (void)state;
    judge_scenarios(1000000, 60, 200000);
}

/* Rows of many blocks, so that the sampler can leave out penalties far below the top. */
static void penalties_under_a_small_top_k_match_the_reference(void **state) {
    (void)state;
    for (uint64_t seed = 4000000; seed < 4000200; seed++) {
        struct scenario scenario = scenario_make(seed, 20000);
        struct random random = {seed};
        scenario.parameters.top_k = (int32_t)PICK(&random, 1, 3, 8);
        scenario.parameters.repetition_penalty = PICK(&random, 1, 1.1, 3);
        scenario.parameters.frequency_penalty = PICK(&random, 0.1, 20);
        scenario.parameters.presence_penalty = PICK(&random, 0, 0, 1, -30);
        struct ld_draw draw = scenario_draw(&scenario);
        struct outcome outcome = draw_everywhere(&draw);
        assert_null(reference_judge(&scenario, &outcome));
        scenario_free(&scenario);
    }
}

static void format_address_and_form_of_the_allowed_set_change_no_bit(void **state) {
    (void)state;
    for (uint64_t seed = 2000000; seed < 2001500; seed++) {
        struct scenario scenario = scenario_make(seed, 3000);
        struct ld_draw draw = scenario_draw(&scenario);
        struct outcome plain = draw_everywhere(&draw);

        /* The row ends where its allocation does, so AddressSanitizer sees a read past it. */
        size_t offset = seed % 7;
        char *bytes = allocate(offset + scenario.width * ld_format_size(scenario.format), 1);
        encode(scenario.logits, scenario.width, scenario.format, bytes + offset);
        draw.row = (struct ld_row){bytes + offset, scenario.format, scenario.width, NULL};
        draw.allowed = (struct ld_allowed){.bits = scenario.allowed_bits};
        struct outcome with_bits = draw_everywhere(&draw);
        draw.allowed = (struct ld_allowed){NULL, scenario.allowed_ids, scenario.allowed_count};
        struct outcome with_ids = draw_everywhere(&draw);

        assert_same_outcome(&plain, &with_bits);
        assert_same_outcome(&plain, &with_ids);
        free(bytes);
        scenario_free(&scenario);
    }
}

static void a_row_in_pieces_changes_no_bit(void **state) {
    (void)state;
    enum {
        WIDEST = 3000
    };
    for (uint64_t seed = 5000000; seed < 5000500; seed++) {
        struct scenario scenario = scenario_make(seed, WIDEST);
        struct ld_draw draw = scenario_draw(&scenario);
        struct outcome plain = draw_everywhere(&draw);

        void *blocks[WIDEST / LD_BLOCK + 1] = {0};
        for (uint32_t first = 0; first < scenario.width; first += LD_BLOCK) {
            uint32_t count = scenario.width - first < LD_BLOCK ? scenario.width - first : LD_BLOCK;
            blocks[first / LD_BLOCK] = allocate(count, ld_format_size(scenario.format));
            encode(scenario.logits + first, count, scenario.format, blocks[first / LD_BLOCK]);
        }
        draw.row = (struct ld_row){NULL, scenario.format, scenario.width, (const void **)blocks};
        struct outcome in_pieces = draw_everywhere(&draw);

        assert_same_outcome(&plain, &in_pieces);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            free(blocks[i]);
        }
        scenario_free(&scenario);
    }
}

static void asking_for_logprobs_never_changes_the_token(void **state) {
    (void)state;
    for (uint64_t seed = 3000000; seed < 3000700; seed++) {
        struct scenario scenario = scenario_make(seed, 3000);
        struct ld_draw draw = scenario_draw(&scenario);
        scenario.parameters.logprobs_at = LD_LOGPROBS_NONE;
        struct outcome bare = draw_everywhere(&draw);
        for (int at = LD_LOGPROBS_RAW; at <= LD_LOGPROBS_FINAL; at++) {
            scenario.parameters.logprobs_at = at;
            struct outcome outcome = draw_everywhere(&draw);
            if (outcome.status == LD_SAMPLE_OK) {
                assert_int_equal(bare.status, LD_SAMPLE_OK);
                assert_int_equal(bare.token, outcome.token);
            }
        }
        scenario_free(&scenario);
    }
}

static struct ld_cut find_cut(struct ld_row row, const struct ld_parameters *parameters) {
    size_t room = (size_t)ld_blocks_for(row.width) * LD_BLOCK;
    float *peaks = allocate(room, sizeof *peaks);
    struct ld_candidates scratch = {allocate(room, sizeof(float)), allocate(room, sizeof(uint32_t)),
                                    allocate(room, sizeof(float)), 0};
    struct ld_view view = ld_view_of(ld_kernels_for(ld_simd_best()), row, NULL, peaks);
    struct ld_distribution distribution = {&view, parameters->temperature,
                                           ld_view_scan_mass(&view, parameters->temperature)};
    struct ld_cut cut = ld_cut_find(&distribution, parameters, &scratch);
    free(peaks);
    free(scratch.logits);
    free(scratch.tokens);
    free(scratch.weights);
    return cut;
}

/* Final logprobs show only the head of a kept set, so this looks at the cut itself. */
static void wide_kept_sets_match_the_reference_token_for_token(void **state) {
    (void)state;
    enum {
        WIDTH = 50257
    };
    struct random random = {4};
    float *logits = allocate(WIDTH, sizeof *logits);
    for (int round = 0; round < 12; round++) {
        for (uint32_t token = 0; token < WIDTH; token++) {
            float logit = (float)(random_normal(&random) * (1 + round % 4));
            logits[token] = representable(logit, round % 3);
        }
        struct ranking ranking = reference_rank(logits, WIDTH);
        for (int trial = 0; trial < 12; trial++) {
            struct ld_parameters parameters = ld_parameters_default();
            parameters.temperature = PICK(&random, 0.7, 1, 2);
            parameters.top_k = (int32_t)PICK(&random, 0, 0, 0, 2000, 30000);
            parameters.top_p = PICK(&random, 1, 0.5, 0.9, 0.95, 0.99, 0.9999);
            parameters.min_p = PICK(&random, 0, 0, 1e-5);
            struct ld_cut cut = find_cut((struct ld_row){logits, LD_F32, WIDTH, NULL}, &parameters);
            struct kept kept = reference_keep(ranking, &parameters);
            for (uint32_t place = 0; place < ranking.count; place++) {
                struct entry entry = ranking.entries[place];
                bool keeps = ld_cut_keeps(cut, (float)entry.logit, entry.token);
                assert_true(keeps ? place < kept.most : place >= kept.fewest);
            }
        }
        free(ranking.entries);
    }
    free(logits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_rows_match_the_reference),
        cmocka_unit_test(wide_rows_match_the_reference),
        cmocka_unit_test(penalties_under_a_small_top_k_match_the_reference),
        cmocka_unit_test(format_address_and_form_of_the_allowed_set_change_no_bit),
        cmocka_unit_test(a_row_in_pieces_changes_no_bit),
        cmocka_unit_test(asking_for_logprobs_never_changes_the_token),
        cmocka_unit_test(wide_kept_sets_match_the_reference_token_for_token),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
