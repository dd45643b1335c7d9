/* Sparse draws against draws from the whole row. */
#include "sampling/cpu/sparse.h"

#include "sampling/cpu/adjust.h"
#include "sampling/cpu/raised.h"
#include "sampling/cpu/scratch.h"
#include "tests/sampling/reference.h"

struct sparse {
    float *logits;
    uint32_t *listed;
    struct ld_listing listing;
};

static double log_sum_exp(const float *logits, uint32_t width) {
    double peak = -INFINITY;
    for (uint32_t token = 0; token < width; token++) {
        if (!(logits[token] < INFINITY)) {
            return logits[token];
        }
        peak = fmax(peak, logits[token]);
    }
    double sum = 0;
    for (uint32_t token = 0; token < width; token++) {
        sum += logits[token] > -INFINITY ? exp(logits[token] - peak) : 0;
    }
    return peak + log(sum);
}

/* Lists the tokens in `listed`, which it takes over. The others must never be read. */
static struct sparse sparse_of(const float *logits, uint32_t width, uint32_t *listed) {
    struct sparse sparse = {allocate(width, sizeof(float)),
                            listed,
                            {listed, -INFINITY, log_sum_exp(logits, width), INFINITY}};
    for (uint32_t token = 0; token < width; token++) {
        if (!ld_bit(listed, token)) {
            sparse.listing.bound = fmaxf(sparse.listing.bound, logits[token]);
        }
    }
    for (uint32_t token = 0; token < width; token++) {
        sparse.logits[token] = ld_bit(listed, token) ? logits[token] : token % 2 ? NAN : FLT_MAX;
    }
    return sparse;
}

/* The likeliest `count`, where chance picks among those that tie for the last place. */
static uint32_t *list_top(const float *logits, uint32_t width, uint32_t count,
                          struct random *random) {
    uint32_t *listed = allocate((width + 31) / 32, sizeof *listed);
    float *finite = allocate(width, sizeof *finite);
    for (uint32_t token = 0; token < width; token++) {
        finite[token] = logits[token] < INFINITY ? logits[token] : -INFINITY;
    }
    struct ranking ranking = reference_rank(finite, width);
    double edge = count <= ranking.count ? ranking.entries[count - 1].logit : -INFINITY;
    for (uint32_t token = 0; token < width; token++) {
        if (finite[token] > edge || (finite[token] == edge && random_below(random, 4) > 0)) {
            ld_set_bit(listed, token);
        }
    }
    free(ranking.entries);
    free(finite);
    return listed;
}

static void list_raised(const struct ld_draw *draw, uint32_t *listed) {
    uint32_t *room = allocate((draw->row.width + 31) / 32, sizeof *room);
    uint32_t *tokens = allocate(draw->row.width, sizeof *tokens);
    for (uint32_t i = ld_list_raised(draw, room, tokens); i-- > 0;) {
        ld_set_bit(listed, tokens[i]);
    }
    free(room);
    free(tokens);
}

/* What the mask, bias and the three penalties make of the whole row. The caller frees it. */
static float *adjusted_row(struct ld_draw draw) {
    struct ld_parameters parameters = *draw.parameters;
    parameters.dry_multiplier = 0;
    draw.parameters = &parameters;
    struct ld_sampler *sampler = sampler_for(ld_simd_best());
    assert_true(ld_sampler_reserve(sampler, draw.row.width));
    struct ld_view view =
        ld_view_of(sampler->kernels, draw.row, ld_allowed_bits(sampler, &draw), sampler->peaks);
    ld_adjust(&view, &sampler->patches, &draw);
    float *adjusted = allocate(draw.row.width, sizeof *adjusted);
    for (uint32_t token = 0; token < draw.row.width; token++) {
        adjusted[token] = ld_view_logit(&view, token);
    }
    return adjusted;
}

/* As a sender that knows the mask and penalties makes it: the likeliest before and after those. */
static struct sparse adjusted_sparse_of(struct ld_draw draw, uint32_t raw_count, uint32_t count,
                                        struct random *random) {
    uint32_t width = draw.row.width;
    float *adjusted = adjusted_row(draw);
    uint32_t *listed = list_top(draw.row.logits, width, raw_count, random);
    uint32_t *likeliest = list_top(adjusted, width, count, random);
    float bound = -INFINITY;
    for (uint32_t token = 0; token < width; token++) {
        if (ld_bit(likeliest, token) && adjusted[token] > -INFINITY) {
            ld_set_bit(listed, token);
        }
        if (!isnan(bound) && !ld_bit(listed, token) && !(adjusted[token] <= bound)) {
            bound = adjusted[token];
        }
    }
    free(likeliest);
    free(adjusted);
    struct sparse sparse = sparse_of(draw.row.logits, width, listed);
    sparse.listing.adjusted_bound = bound;
    return sparse;
}

static bool agrees(float logprob, float whole) {
    return fabs((double)logprob - whole) <= 1e-5 + 1e-6 * fabs((double)whole);
}

/* Returns whether the row was settled, and frees it. */
static bool settles(struct ld_draw draw, struct sparse sparse, uint64_t seed) {
    struct outcome whole = draw_everywhere(&draw);
    draw.row.logits = sparse.logits;
    struct ld_sample sample;
    bool settled = ld_sparse_draw(sampler_for(ld_simd_best()), &draw, sparse.listing, &sample);
    bool right =
        !settled || (whole.status == LD_SAMPLE_OK && sample.token == whole.token &&
                     sample.mirostat_mu == whole.mirostat_mu &&
                     agrees(sample.logprob, whole.logprob) && sample.top_count == whole.top_count &&
                     (sample.rank == whole.rank ||
                      (sample.rank == 0 && sparse.logits[sample.token] < sparse.listing.bound)));
    for (uint32_t i = 0; settled && right && i < sample.top_count; i++) {
        right = sample.top[i].token == whole.top[i].token &&
                agrees(sample.top[i].logprob, whole.top[i].logprob);
    }
    free(sparse.logits);
    free(sparse.listed);
    if (!right) {
        fail_msg("case %llu was settled wrongly", (unsigned long long)seed);
    }
    return settled;
}

static uint32_t widest_for(uint64_t seed) {
    return seed % 401 == 0 ? 130000 : 1500;
}

static void a_settled_row_has_the_answer_of_the_whole_row(void **state) {
    (void)state;
    enum {
        CASES = 14000
    };
    uint32_t settled = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {~seed};
        struct scenario scenario = scenario_make(seed, widest_for(seed));
        struct ld_draw draw = scenario_draw(&scenario);
        if (seed % 2 == 1) {
            scenario_add_samplers(&scenario, &draw);
        }
        uint32_t count = (uint32_t)PICK(&random, 1, 2, 8, 40, 41, 200, 1000);
        uint32_t *listed = list_top(scenario.logits, scenario.width, count, &random);
        if (random_below(&random, 2) == 0) {
            list_raised(&draw, listed);
        }
        struct sparse sparse = sparse_of(scenario.logits, scenario.width, listed);
        sparse.listing.log_sum_exp += PICK(&random, -3.9e-6, 0, 3.9e-6);
        settled += settles(draw, sparse, seed);
        scenario_free(&scenario);
    }
    assert_in_range(settled, CASES / 3, CASES * 9 / 10);
}

static void a_row_with_an_adjusted_bound_has_the_answer_of_the_whole_row(void **state) {
    (void)state;
    enum {
        CASES = 8000
    };
    uint32_t settled = 0;
    for (uint64_t seed = 20000; seed < 20000 + CASES; seed++) {
        struct random random = {~seed};
        struct scenario scenario = scenario_make(seed, widest_for(seed));
        struct ld_draw draw = scenario_draw(&scenario);
        if (seed % 2 == 1) {
            scenario_add_samplers(&scenario, &draw);
        }
        if (seed % 3 == 0) {
            draw.allowed = (struct ld_allowed){NULL, scenario.allowed_ids, scenario.allowed_count};
        }
        uint32_t raw_count = (uint32_t)PICK(&random, 1, 8, 40, 200);
        uint32_t count = (uint32_t)PICK(&random, 1, 2, 8, 40, 41, 200, 1000);
        struct sparse sparse = adjusted_sparse_of(draw, raw_count, count, &random);
        sparse.listing.log_sum_exp += PICK(&random, -3.9e-6, 0, 3.9e-6);
        sparse.listing.adjusted_bound += (float)PICK(&random, 0, 0, 0, 0.5);
        settled += settles(draw, sparse, seed);
        scenario_free(&scenario);
    }
    assert_in_range(settled, CASES / 3, CASES * 9 / 10);
}

/* The top-p past which the nucleus takes in `token`. */
static double mass_before(const float *logits, uint32_t width, uint32_t token, double temperature) {
    double before = 0;
    double all = 0;
    for (uint32_t other = 0; other < width; other++) {
        double weight = exp((logits[other] - (double)logits[token]) / temperature);
        all += weight;
        before += weight > 1 || (weight == 1 && other < token) ? weight : 0;
    }
    return before / all;
}

enum {
    MOST_ALTERED = 600
};

struct alterations {
    uint32_t allowed[MOST_ALTERED];
    struct ld_bias biases[MOST_ALTERED];
};

/* Bans some tokens of the row, and biases others. */
static void alter(struct ld_draw *draw, struct ld_parameters *parameters, struct alterations *room,
                  struct random *random) {
    double allowed_share = PICK(random, 1, 0.99, 0.5);
    double biased_share = PICK(random, 0, 0.01, 0.5);
    double bias = PICK(random, -1, 0.5);
    draw->allowed.ids = room->allowed;
    parameters->biases = room->biases;
    for (uint32_t token = 0; token < draw->row.width && token < MOST_ALTERED; token++) {
        if (random_uniform(random) < allowed_share) {
            room->allowed[draw->allowed.id_count++] = token;
        }
        if (random_uniform(random) < biased_share) {
            room->biases[parameters->bias_count++] = (struct ld_bias){token, (float)bias};
        }
    }
}

/* Chance would hardly ever put the race's winner within the margins of top-p's edge. */
static void a_winner_at_the_edge_of_top_p_is_never_misjudged(void **state) {
    (void)state;
    enum {
        CASES = 3000,
        WIDTH = 600
    };
    float logits[WIDTH];
    uint32_t settled = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct random random = {seed};
        for (uint32_t token = 0; token < WIDTH; token++) {
            logits[token] = (float)(-1.5 * log(random_uniform(&random) + 1e-12));
        }
        struct ld_parameters parameters = ld_parameters_default();
        parameters.seed = seed;
        parameters.temperature = PICK(&random, 0.6, 1, 1, 1.2);
        struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL}, .parameters = &parameters};
        bool alters = seed >= CASES * 2 / 3;
        struct alterations alterations;
        if (alters) {
            alter(&draw, &parameters, &alterations, &random);
        }
        uint32_t winner = draw_everywhere(&draw).token;
        float *adjusted = adjusted_row(draw);
        double edge = mass_before(adjusted, WIDTH, winner, parameters.temperature);
        free(adjusted);
        double offset = PICK(&random, 0, 1e-7, 1e-6, 3e-6, 1e-5, 3e-5, 2e-4) * PICK(&random, -1, 1);
        parameters.top_p = edge > 0 ? fmin(edge * (1 + offset), 1) : 0.5;

        /* Listing the kept set makes the draw find the cut, which it would otherwise put off. */
        parameters.max_kept = 1;
        uint32_t token = draw_everywhere(&draw).token;
        parameters.max_kept = 0;
        assert_int_equal(draw_everywhere(&draw).token, token);

        uint32_t count = (uint32_t)PICK(&random, 20, 200, WIDTH - 1);
        struct sparse sparse =
            alters && seed % 2 == 0
                ? adjusted_sparse_of(draw, count, count, &random)
                : sparse_of(logits, WIDTH, list_top(logits, WIDTH, count, &random));
        sparse.listing.log_sum_exp += PICK(&random, -3.9e-6, 3.9e-6);
        settled += settles(draw, sparse, seed);
    }
    assert_in_range(settled, CASES / 3, CASES * 9 / 10);
}

/* Of 300 rows with a tail like a language model's, of which the top 256 are listed. */
static uint32_t count_settled(struct ld_parameters parameters, struct ld_allowed allowed) {
    enum {
        WIDTH = 4000
    };
    static float logits[WIDTH];
    uint32_t settled = 0;
    struct random random = {1};
    for (uint32_t position = 0; position < 300; position++) {
        for (uint32_t token = 0; token < WIDTH; token++) {
            logits[token] = (float)(-2 * log(random_uniform(&random) + 1e-12));
        }
        struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL},
                               .parameters = &parameters,
                               .allowed = allowed,
                               .position = position};
        uint32_t *listed = list_top(logits, WIDTH, 256, &random);
        list_raised(&draw, listed);
        for (uint32_t i = 0; i < allowed.id_count; i++) {
            ld_set_bit(listed, allowed.ids[i]);
        }
        settled += settles(draw, sparse_of(logits, WIDTH, listed), position);
    }
    return settled;
}

static void a_top_k_within_the_list_always_settles(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.top_k = 40;
    parameters.top_p = 0.9;
    parameters.biases = (struct ld_bias[]){{7, 12}, {9, -3}};
    parameters.bias_count = 2;
    parameters.top_logprobs = 5;
    parameters.logprobs_at = LD_LOGPROBS_RAW;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
    parameters.logprobs_at = LD_LOGPROBS_FINAL;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
    parameters.preset = LD_PRESET_LLAMA_CPP;
    parameters.typical_p = parameters.xtc_probability = parameters.dynatemp_range = 0.5;
    assert_int_equal(count_settled(parameters, (struct ld_allowed){0}), 300);
}

static void a_listed_allowed_set_always_settles(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 3;
    parameters.top_p = 0.8;
    struct ld_allowed allowed = {.ids = (uint32_t[]){3, 500, 3999}, .id_count = 3};
    for (int at = LD_LOGPROBS_NONE; at <= LD_LOGPROBS_FINAL; at++) {
        parameters.logprobs_at = at;
        assert_int_equal(count_settled(parameters, allowed), 300);
    }
}

static void peaked_rows_mostly_settle_without_top_k(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0.7;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 290, 300);
    parameters.top_p = 0.9;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 297, 300);
    parameters.temperature = 1;
    parameters.logprobs_at = LD_LOGPROBS_ADJUSTED;
    assert_in_range(count_settled(parameters, (struct ld_allowed){0}), 297, 300);
}

/* The mask allows an eighth of the row, and none of its likeliest tokens. */
static void an_adjusted_bound_settles_what_a_mask_or_a_penalty_would_not(void **state) {
    (void)state;
    enum {
        WIDTH = 4000,
        ROWS = 100
    };
    static float logits[WIDTH];
    uint32_t allowed[WIDTH / 32];
    memset(allowed, 0x01, sizeof allowed);
    uint32_t recent[64];
    struct ld_parameters parameters = ld_parameters_default();
    parameters.top_p = 0.9;
    parameters.presence_penalty = -2;
    parameters.penalty_window = COUNT_OF(recent);
    uint32_t with_bound = 0;
    uint32_t without = 0;
    struct random random = {2};
    for (uint32_t row = 0; row < ROWS; row++) {
        for (uint32_t token = 0; token < WIDTH; token++) {
            double logit = -2 * log(random_uniform(&random) + 1e-12);
            logits[token] = (float)(ld_bit(allowed, token) ? logit - 20 : logit);
        }
        for (uint32_t i = 0; i < COUNT_OF(recent); i++) {
            recent[i] = 8 * random_below(&random, WIDTH / 8);
        }
        parameters.top_k = row % 2 == 0 ? 40 : 0;
        parameters.temperature = row % 2 == 0 ? 1 : 0.5;
        /* A NaN that is not allowed does no harm. */
        logits[1] = row % 3 == 0 ? NAN : 0;
        struct ld_draw draw = {.row = {logits, LD_F32, WIDTH, NULL},
                               .parameters = &parameters,
                               .allowed.bits = allowed,
                               .recent = {recent, COUNT_OF(recent)},
                               .position = 100 + row};
        with_bound += settles(draw, adjusted_sparse_of(draw, 64, 64, &random), row);
        struct sparse sparse = adjusted_sparse_of(draw, 64, 64, &random);
        sparse.listing.adjusted_bound = INFINITY;
        without += settles(draw, sparse, row);
    }
    assert_in_range(with_bound, ROWS - 3, ROWS);
    assert_in_range(without, 0, ROWS / 10);
}

/* In float64, (-80 - 1e30) + 1e30 is 0. */
static void penalties_that_cancel_are_known_to_raise(void **state) {
    (void)state;
    float logits[] = {-70, -80, -90};
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0;
    parameters.frequency_penalty = 1e30;
    parameters.presence_penalty = -1e30;
    struct ld_history *history = ld_history_new(NULL, 0);
    assert_true(history != NULL && ld_history_push(history, 1));
    struct ld_draw draw = {
        .row = {logits, LD_F32, 3, NULL}, .parameters = &parameters, .history = history};
    uint32_t *listed = allocate(1, sizeof *listed);
    ld_set_bit(listed, 0);
    assert_false(settles(draw, sparse_of(logits, 3, listed), 0));
    ld_history_free(history);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settled_row_has_the_answer_of_the_whole_row),
        cmocka_unit_test(a_row_with_an_adjusted_bound_has_the_answer_of_the_whole_row),
        cmocka_unit_test(a_winner_at_the_edge_of_top_p_is_never_misjudged),
        cmocka_unit_test(a_top_k_within_the_list_always_settles),
        cmocka_unit_test(a_listed_allowed_set_always_settles),
        cmocka_unit_test(peaked_rows_mostly_settle_without_top_k),
        cmocka_unit_test(an_adjusted_bound_settles_what_a_mask_or_a_penalty_would_not),
        cmocka_unit_test(penalties_that_cancel_are_known_to_raise),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
