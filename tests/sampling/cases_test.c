/* Small rows that other samplers have got wrong, each with its right answer. */
#include "sampling/noise.h"
#include "tests/sampling/fixture.h"

#define IDS(...) (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__}))

static struct ld_parameters listing(enum ld_logprobs_at point) {
    struct ld_parameters parameters = ld_parameters_default();
    parameters.logprobs_at = point;
    parameters.top_logprobs = 20;
    return parameters;
}

static void assert_lists(struct outcome outcome, const uint32_t *tokens, uint32_t count) {
    assert_int_equal(outcome.status, LD_SAMPLE_OK);
    assert_int_equal(outcome.top_count, count);
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(outcome.top[i].token, tokens[i]);
    }
}

static void assert_gives(struct outcome outcome, enum ld_sample_status status, uint32_t token) {
    assert_int_equal(outcome.status, status);
    assert_int_equal(outcome.token, token);
}

static void the_token_that_crosses_top_p_is_kept(void **state) {
    (void)state;
    struct ld_parameters parameters = listing(LD_LOGPROBS_FINAL);
    parameters.top_p = 0.9;
    assert_lists(draw_row(ROW(logf(.5F), logf(.35F), logf(.1F), logf(.05F)), &parameters),
                 IDS(0, 1, 2));
    parameters.top_p = 0.5;
    assert_lists(draw_row(ROW(7, 7, 7, 7), &parameters), IDS(0, 1));
}

static void each_cut_works_on_what_the_last_one_left(void **state) {
    (void)state;
    struct ld_parameters parameters = listing(LD_LOGPROBS_FINAL);
    parameters.temperature = 0.5;
    parameters.top_p = 0.9;
    assert_lists(draw_row(ROW(logf(.5F), logf(.35F), logf(.1F), logf(.05F)), &parameters),
                 IDS(0, 1));
    parameters = listing(LD_LOGPROBS_FINAL);
    parameters.top_k = 2;
    parameters.top_p = 0.5;
    assert_lists(draw_row(ROW(logf(.4F), logf(.3F), logf(.2F), logf(.1F)), &parameters), IDS(0));
    parameters = listing(LD_LOGPROBS_FINAL);
    parameters.min_p = 0.4;
    parameters.top_p = 0.6;
    assert_lists(draw_row(ROW(logf(.5F), logf(.3F), logf(.15F), logf(.05F)), &parameters),
                 IDS(0, 1));
}

static void bias_comes_before_greedy_choice_and_the_temperature(void **state) {
    (void)state;
    for (enum ld_format format = LD_F32; format <= LD_BF16; format++) {
        float room[2];
        encode((float[]){2, 1}, 2, format, room);
        struct ld_parameters parameters = listing(LD_LOGPROBS_ADJUSTED);
        parameters.biases = &(struct ld_bias){1, 5};
        parameters.bias_count = 1;
        parameters.temperature = 0;
        assert_gives(draw_row((struct ld_row){room, format, 2, NULL}, &parameters), LD_SAMPLE_OK,
                     1);
        parameters.temperature = 0.5;
        struct outcome outcome = draw_row((struct ld_row){room, format, 2, NULL}, &parameters);
        assert_lists(outcome, IDS(1, 0));
        assert_true(logprob_is_close(outcome.top[1].logprob, -log(1 + exp((6 - 2) / 0.5))));
    }
}

static void a_row_of_no_width_or_too_much_is_an_error(void **state) {
    (void)state;
    for (enum ld_logprobs_at point = LD_LOGPROBS_NONE; point <= LD_LOGPROBS_FINAL; point++) {
        for (int temperature = 0; temperature <= 1; temperature++) {
            struct ld_parameters parameters = listing(point);
            parameters.temperature = temperature;
            struct ld_row row = {NULL, LD_F32, 0, NULL};
            assert_int_equal(draw_row(row, &parameters).status, LD_SAMPLE_BAD_WIDTH);
            row.width = LD_MAX_WIDTH + 1;
            assert_int_equal(draw_row(row, &parameters).status, LD_SAMPLE_BAD_WIDTH);
        }
    }
}

static void the_widest_row_is_read_to_its_end(void **state) {
    (void)state;
    float *logits = allocate(LD_MAX_WIDTH, sizeof *logits);
    logits[LD_MAX_WIDTH - 1] = 15;
    struct ld_parameters parameters = listing(LD_LOGPROBS_RAW);
    parameters.top_p = 0.5;
    struct outcome outcome =
        draw_row((struct ld_row){logits, LD_F32, LD_MAX_WIDTH, NULL}, &parameters);
    assert_gives(outcome, LD_SAMPLE_OK, LD_MAX_WIDTH - 1);
    assert_true(logprob_is_close(outcome.logprob, 15 - log(exp(15) + LD_MAX_WIDTH - 1)));
    free(logits);
}

static void a_row_of_nan_fails_and_leaves_no_trace(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0;
    assert_gives(draw_row(ROW(NAN, NAN, NAN, NAN), &parameters), LD_SAMPLE_BAD_LOGIT, 0);
    assert_gives(draw_row(ROW(0, 9, 0, 0), &parameters), LD_SAMPLE_OK, 1);
    assert_gives(draw_row(ROW(NAN, NAN, NAN, NAN, NAN), &parameters), LD_SAMPLE_BAD_LOGIT, 0);
    assert_gives(draw_row(ROW(0, 9, 0, 0, 0), &parameters), LD_SAMPLE_OK, 1);
}

/* The row is wide enough for blocks that are read abreast, one that is not, and a short one. */
static void a_bad_logit_is_found_in_every_place(void **state) {
    (void)state;
    enum {
        WIDTH = 2400
    };
    const float bad[] = {NAN, -NAN, INFINITY};
    struct ld_parameters parameters = ld_parameters_default();
    for (enum ld_format format = LD_F32; format <= LD_BF16; format++) {
        char logits[WIDTH * sizeof(float)] = {0};
        size_t size = ld_format_size(format);
        for (uint32_t trial = 0; trial < 6 * WIDTH; trial++) {
            uint32_t token = trial / 6;
            encode(&bad[trial % 3], 1, format, logits + token * size);
            parameters.logprobs_at = trial % 2 ? LD_LOGPROBS_RAW : LD_LOGPROBS_NONE;
            assert_gives(draw_row((struct ld_row){logits, format, WIDTH, NULL}, &parameters),
                         LD_SAMPLE_BAD_LOGIT, token);
            memset(logits + token * size, 0, size);
        }
    }
}

static void nothing_allowed_is_an_error_and_never_token_0(void **state) {
    (void)state;
    struct ld_parameters parameters = ld_parameters_default();
    struct ld_draw draw = {.row = ROW(3, -INFINITY, -INFINITY),
                           .parameters = &parameters,
                           .allowed = {NULL, IDS(1, 2)}};
    assert_int_equal(draw_everywhere(&draw).status, LD_SAMPLE_NOTHING_ALLOWED);
    draw.allowed.id_count = 0;
    assert_int_equal(draw_everywhere(&draw).status, LD_SAMPLE_NOTHING_ALLOWED);
}

static void a_tiny_temperature_gives_the_best_token_a_finite_logprob(void **state) {
    (void)state;
    uint16_t halves[3];
    encode((float[]){30, 29, -100}, 3, LD_F16, halves);
    for (enum ld_logprobs_at point = LD_LOGPROBS_RAW; point <= LD_LOGPROBS_FINAL; point++) {
        for (int tiniest = 0; tiniest <= 1; tiniest++) {
            struct ld_parameters parameters = listing(point);
            parameters.temperature = tiniest ? 1e-38 : 1e-4;
            struct outcome outcome =
                draw_row((struct ld_row){halves, LD_F16, 3, NULL}, &parameters);
            assert_gives(outcome, LD_SAMPLE_OK, 0);
            assert_true(
                logprob_is_close(outcome.logprob, point == LD_LOGPROBS_RAW ? -log1p(exp(-1)) : 0));
        }
    }
}

static void ties_at_the_top_k_edge_go_to_the_lower_id(void **state) {
    (void)state;
    struct ld_parameters parameters = listing(LD_LOGPROBS_FINAL);
    parameters.top_k = 2;
    assert_lists(draw_row(ROW(2, 1, 1, 1), &parameters), IDS(0, 1));
    assert_lists(draw_row(ROW(-0.0F, -0.0F, 0, 0), &parameters), IDS(0, 1));
}

static void random_bits_all_0_or_all_1_give_finite_noise(void **state) {
    (void)state;
    const double ends[] = {ld_uniform(0, 0), ld_uniform(UINT32_MAX, UINT32_MAX)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_true(ends[i] > 0 && ends[i] < 1);
        assert_true(isfinite(ld_noise_of(ld_wait(ends[i]) / LD_GROUP)));
    }
    struct ld_parameters parameters = ld_parameters_default();
    for (; parameters.seed < 1000; parameters.seed++) {
        assert_gives(draw_row(ROW(-INFINITY, 0, -INFINITY), &parameters), LD_SAMPLE_OK, 1);
    }
}

static void padding_counts_in_raw_logprobs_but_is_never_drawn_or_listed(void **state) {
    (void)state;
    const uint32_t real = 0x3F;
    struct ld_parameters parameters = listing(LD_LOGPROBS_RAW);
    struct ld_draw draw = {.row = ROW(0, 0, 0, 0, 0, 0, 0, 99),
                           .parameters = &parameters,
                           .allowed.bits = &real,
                           .real_tokens = &real};
    for (; draw.position < 100; draw.position++) {
        struct outcome outcome = draw_everywhere(&draw);
        assert_lists(outcome, IDS(0, 1, 2, 3, 4, 5));
        assert_true(outcome.token < 6 && outcome.rank == 1);
        assert_true(logprob_is_close(outcome.logprob, -99));
    }
}

static void fewer_alternatives_come_than_were_asked_for(void **state) {
    (void)state;
    struct ld_parameters parameters = listing(LD_LOGPROBS_FINAL);
    parameters.top_k = 1;
    struct outcome outcome = draw_row(ROW(2, 1, 0), &parameters);
    assert_lists(outcome, IDS(0));
    assert_true(outcome.logprob == 0 && outcome.top[0].logprob == 0);
}

static void the_repetition_penalty_applies_once(void **state) {
    (void)state;
    struct ld_history *history = ld_history_new(IDS(0, 0));
    assert_true(history != NULL && ld_history_push(history, 0));
    struct ld_parameters parameters = listing(LD_LOGPROBS_ADJUSTED);
    parameters.repetition_penalty = 2;
    struct outcome outcome = draw_everywhere(
        &(struct ld_draw){.row = ROW(4, 2), .parameters = &parameters, .history = history});
    assert_true(logprob_is_close(outcome.logprob, log(0.5)));
    ld_history_free(history);
}

/* The sampler leaves out penalties far below the top. Here the top falls past those tokens. */
static void penalties_count_when_they_sink_the_whole_head(void **state) {
    (void)state;
    enum {
        SEEN = 100,
        WIDTH = 256 * SEEN
    };
    float *logits = allocate(WIDTH, sizeof *logits);
    struct ld_history *history = ld_history_new(NULL, 0);
    for (uint32_t i = 0; i < SEEN; i++) {
        logits[256 * i] = (float)(i + 2);
        assert_true(ld_history_push(history, 256 * i));
    }
    logits[7] = 1;
    struct ld_parameters parameters = listing(LD_LOGPROBS_FINAL);
    parameters.presence_penalty = 200;
    parameters.top_k = 2;
    struct ld_draw draw = {
        .row = {logits, LD_F32, WIDTH, NULL}, .parameters = &parameters, .history = history};
    assert_lists(draw_everywhere(&draw), IDS(7, 1));
    parameters.temperature = 0;
    assert_lists(draw_everywhere(&draw), IDS(7));
    ld_history_free(history);
    free(logits);
}

static void a_list_of_ids_leaves_nothing_for_the_next(void **state) {
    (void)state;
    static float logits[1000] = {[3] = 9, [4] = 1, [600] = 8, [999] = 7};
    struct ld_parameters parameters = ld_parameters_default();
    parameters.temperature = 0;
    struct ld_draw draw = {.parameters = &parameters,
                           .row = {logits, LD_F32, COUNT_OF(logits), NULL}};
    draw.allowed = (struct ld_allowed){.ids = (uint32_t[]){3, 600, 999}, .id_count = 3};
    assert_int_equal(draw_everywhere(&draw).token, 3);
    draw.allowed = (struct ld_allowed){.ids = (uint32_t[]){4, 601, 998}, .id_count = 3};
    assert_int_equal(draw_everywhere(&draw).token, 4);
}

static void assert_refused(const struct ld_parameters *parameters, const char *cause) {
    char message[200];
    assert_false(ld_parameters_check(parameters, 8, message, sizeof message));
    assert_non_null(strstr(message, cause));
}

static void a_parameter_out_of_range_is_refused_by_name(void **state) {
    (void)state;
    struct ld_parameters parameters;
    const struct {
        const char *name;
        double *setting, wrong[4];
    } settings[] = {
        {"temperature", &parameters.temperature, {NAN, INFINITY, -1e-9, 2e30}},
        {"top_p", &parameters.top_p, {NAN, 0, -1, 1.0001}},
        {"min_p", &parameters.min_p, {NAN, INFINITY, -1e-9, 1.0001}},
        {"repetition_penalty", &parameters.repetition_penalty, {NAN, INFINITY, 0, -1}},
        {"frequency_penalty", &parameters.frequency_penalty, {NAN, INFINITY, -2e30, 2e30}},
        {"presence_penalty", &parameters.presence_penalty, {NAN, INFINITY, -2e30, 2e30}},
    };
    for (size_t i = 0; i < 4 * COUNT_OF(settings); i++) {
        parameters = ld_parameters_default();
        *settings[i / 4].setting = settings[i / 4].wrong[i % 4];
        assert_refused(&parameters, settings[i / 4].name);
    }
    parameters = ld_parameters_default();
    parameters.top_k = -2;
    assert_refused(&parameters, "top_k is -2");
    parameters = ld_parameters_default();
    parameters.bias_count = 2;
    parameters.biases = (struct ld_bias[]){{7, 1}, {8, 1}};
    assert_refused(&parameters, "token 8; ids must be below 8");
    parameters.biases = (struct ld_bias[]){{7, 1}, {7, 1}};
    assert_refused(&parameters, "token 7 twice");
    parameters.biases = (struct ld_bias[]){{6, -INFINITY}, {7, INFINITY}};
    assert_refused(&parameters, "token 7 is inf");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_token_that_crosses_top_p_is_kept),
        cmocka_unit_test(each_cut_works_on_what_the_last_one_left),
        cmocka_unit_test(bias_comes_before_greedy_choice_and_the_temperature),
        cmocka_unit_test(a_row_of_no_width_or_too_much_is_an_error),
        cmocka_unit_test(the_widest_row_is_read_to_its_end),
        cmocka_unit_test(a_row_of_nan_fails_and_leaves_no_trace),
        cmocka_unit_test(a_bad_logit_is_found_in_every_place),
        cmocka_unit_test(nothing_allowed_is_an_error_and_never_token_0),
        cmocka_unit_test(a_tiny_temperature_gives_the_best_token_a_finite_logprob),
        cmocka_unit_test(ties_at_the_top_k_edge_go_to_the_lower_id),
        cmocka_unit_test(random_bits_all_0_or_all_1_give_finite_noise),
        cmocka_unit_test(padding_counts_in_raw_logprobs_but_is_never_drawn_or_listed),
        cmocka_unit_test(fewer_alternatives_come_than_were_asked_for),
        cmocka_unit_test(the_repetition_penalty_applies_once),
        cmocka_unit_test(penalties_count_when_they_sink_the_whole_head),
        cmocka_unit_test(a_list_of_ids_leaves_nothing_for_the_next),
        cmocka_unit_test(a_parameter_out_of_range_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
