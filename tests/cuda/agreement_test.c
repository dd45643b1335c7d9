/* The GPU gives the CPU's tokens, with no exception, and its logprobs within the tolerance. */
#include "sampling/number.h"
#include "tests/cuda/trial.h"

enum {
    BATCH = 16
};

/* LOGITD_CUDA_TOKENS says how many tokens the longest test is to compare. The others grow with it.
 */
static uint64_t token_budget(void) {
    const char *asked = getenv("LOGITD_CUDA_TOKENS");
    return asked == NULL ? 1000 : strtoull(asked, NULL, 10);
}

/* Processes that share out the work each have a LOGITD_CUDA_SHARD, and so seeds of their own. */
static uint64_t first_seed(void) {
    const char *shard = getenv("LOGITD_CUDA_SHARD");
    return shard == NULL ? 0 : strtoull(shard, NULL, 10) << 32;
}

static uint64_t scaled(uint64_t least) {
    return least + least * token_budget() / 100000;
}

static struct placing any_placing(struct random *random) {
    return (struct placing){random_below(random, 3), (uint32_t)PICK(random, 0, 0, 0, 1, 2, 3, 4, 8),
                            (uint32_t)PICK(random, 0, 0, 1, 5)};
}

static void run_scenarios(uint64_t seed, uint64_t batches, uint32_t widest) {
    for (uint64_t batch = 0; batch < batches; batch++) {
        struct placing placing = any_placing(&(struct random){seed});
        struct scenario scenarios[BATCH];
        struct trial trials[BATCH];
        for (uint32_t count = 0; count < BATCH;) {
            scenarios[count] = scenario_make(seed++, widest);
            if (placing.format == LD_F32 || scenarios[count].format == placing.format) {
                trials[count] = trial_of_scenario(&scenarios[count]);
                count++;
            } else {
                scenario_free(&scenarios[count]);
            }
        }
        trials_run(trials, BATCH, placing, 2);
        for (uint32_t i = 0; i < BATCH; i++) {
            trial_free(&trials[i]);
            scenario_free(&scenarios[i]);
        }
    }
}

static void narrow_rows_agree_under_any_settings(void **state) {
    (void)state;
    run_scenarios(first_seed(), scaled(60), 3000);
}

static void wide_rows_agree_under_any_settings(void **state) {
    (void)state;
    run_scenarios(first_seed() + 1000000000, scaled(4), 270000);
}

/* Zipf's law with jitter, in bf16, as a model's logits are. */
static float *model_like(struct random *random, uint32_t width, double slope) {
    float *logits = allocate(width, sizeof *logits);
    for (uint32_t rank = 0; rank < width; rank++) {
        uint32_t place = random_below(random, rank + 1);
        logits[rank] = logits[place];
        logits[place] = representable(
            (float)(20 - slope * log(rank + 1) + 0.2 * random_normal(random)), LD_BF16);
    }
    return logits;
}

static struct ld_parameters usual_parameters(struct random *random) {
    struct ld_parameters parameters = ld_parameters_default();
    parameters.seed = random_bits(random);
    parameters.preset = random_below(random, LD_PRESET_LLAMA_CPP + 1);
    parameters.temperature = PICK(random, 0.6, 0.8, 1, 1, 1.3);
    parameters.top_k = (int32_t)PICK(random, 0, 0, 0, 20, 50, 700);
    parameters.top_p = PICK(random, 1, 0.5, 0.9, 0.95);
    parameters.min_p = PICK(random, 0, 0, 0, 0.05);
    parameters.repetition_penalty = PICK(random, 1, 1, 1.1);
    parameters.frequency_penalty = PICK(random, 0, 0, 0, 0.3);
    parameters.logprobs_at = random_below(random, 4);
    parameters.top_logprobs = (uint32_t)PICK(random, 0, 0, 5);
    return parameters;
}

static void long_runs_agree_on_rows_like_a_models(void **state) {
    (void)state;
    uint32_t count = gpu_is_emulated() ? 8 : 256;
    uint32_t steps = gpu_is_emulated() ? 25 : 200;
    struct trial *trials = allocate(count, sizeof *trials);
    uint64_t compared = 0;
    for (uint64_t round = first_seed(); compared < token_budget(); round++) {
        struct random *random = &(struct random){round};
        uint32_t width = round % 8 == 0 ? 128256 : (uint32_t)PICK(random, 32000, 50257);
        for (uint32_t i = 0; i < count; i++) {
            struct ld_parameters parameters = usual_parameters(random);
            trials[i] = trial_of(&parameters,
                                 model_like(random, width, PICK(random, 0.8, 1.3, 2.1)), width);
        }
        trials_run(trials, count, (struct placing){LD_BF16, 0, 0}, steps);
        for (uint32_t i = 0; i < count; i++) {
            compared += trials[i].tokens.count;
            free((float *)trials[i].logits);
            trial_free(&trials[i]);
        }
    }
    print_message("%llu tokens agree.\n", (unsigned long long)compared);
    free(trials);
}

static void the_widest_row_agrees(void **state) {
    (void)state;
    struct random random = {1};
    float *logits = model_like(&random, LD_MAX_WIDTH, 1.3);
    logits[LD_MAX_WIDTH - 1] = 21;
    struct trial trials[3];
    for (uint32_t i = 0; i < COUNT_OF(trials); i++) {
        struct ld_parameters parameters = usual_parameters(&random);
        parameters.top_k = 50 * (i == 0);
        parameters.presence_penalty = i == 1;
        trials[i] = trial_of(&parameters, logits, LD_MAX_WIDTH);
    }
    trials_run(trials, COUNT_OF(trials), (struct placing){LD_BF16, 0, 0}, 2);
    for (uint32_t i = 0; i < COUNT_OF(trials); i++) {
        trial_free(&trials[i]);
    }
    free(logits);
}

static uint32_t cpu_token(const struct ld_parameters *parameters, const float *logits,
                          uint32_t width) {
    struct ld_draw draw = {.row = {logits, LD_F32, width, NULL}, .parameters = parameters};
    struct ld_sample sample;
    assert_int_equal(ld_sampler_draw(sampler_for(ld_simd_best()), &draw, &sample), LD_SAMPLE_OK);
    return sample.token;
}

static void run_pair(struct trial one, struct trial other) {
    struct trial trials[] = {one, other};
    trials_run(trials, 2, (struct placing){LD_F32, 0, 0}, 1);
    assert_int_not_equal(trials[0].tokens.items[0], trials[1].tokens.items[0]);
    trial_free(&trials[0]);
    trial_free(&trials[1]);
}

/* Bisection finds two adjacent float64 values of top_p, of which only one keeps the winner. */
static void the_edge_of_top_p_falls_at_the_same_last_bit(void **state) {
    (void)state;
    uint64_t edges = 0;
    for (uint64_t seed = first_seed(); edges < scaled(120); seed++) {
        struct random *random = &(struct random){seed};
        uint32_t width = (uint32_t)PICK(random, 300, 3000, 20000);
        float *logits = model_like(random, width, PICK(random, 0, 0.8, 1.3));
        struct ld_parameters low = usual_parameters(random);
        struct ld_parameters high = low;
        low.top_p = 1e-9;
        high.top_p = 1;
        uint32_t winner = cpu_token(&high, logits, width);
        if (cpu_token(&low, logits, width) != winner) {
            while (nextafter(low.top_p, 1) < high.top_p) {
                struct ld_parameters middle = low;
                middle.top_p = (low.top_p + high.top_p) / 2;
                *(cpu_token(&middle, logits, width) == winner ? &high : &low) = middle;
            }
            run_pair(trial_of(&low, logits, width), trial_of(&high, logits, width));
            edges++;
        }
        free(logits);
    }
}

/* The same for two adjacent float32 values of one logit, of which only one wins. Near 0 they differ
 * by far less than a float32 score can show. */
static void a_dead_heat_goes_to_the_same_token(void **state) {
    (void)state;
    for (uint64_t seed = first_seed(); seed < first_seed() + scaled(120); seed++) {
        struct random *random = &(struct random){seed};
        uint32_t width = (uint32_t)PICK(random, 2, 300, 3000);
        float *low = model_like(random, width, 0.8);
        struct ld_parameters parameters = ld_parameters_default();
        parameters.seed = seed;
        parameters.temperature = PICK(random, 0.7, 1, 5);
        parameters.top_k = (int32_t)PICK(random, 0, 200);
        for (uint32_t token = 0; token < width; token++) {
            low[token] -= 20;
        }
        float *high = memcpy(allocate(width, sizeof *high), low, width * sizeof *low);
        uint32_t rival = random_below(random, width);
        int64_t losing = ld_ordinal(-1000);
        int64_t winning = ld_ordinal(1000);
        while (losing + 1 < winning) {
            int64_t middle = losing + (winning - losing) / 2;
            high[rival] = ld_float_at(middle);
            *(cpu_token(&parameters, high, width) == rival ? &winning : &losing) = middle;
        }
        low[rival] = ld_float_at(losing);
        high[rival] = ld_float_at(winning);
        run_pair(trial_of(&parameters, low, width), trial_of(&parameters, high, width));
        free(low);
        free(high);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_rows_agree_under_any_settings),
        cmocka_unit_test(wide_rows_agree_under_any_settings),
        cmocka_unit_test(long_runs_agree_on_rows_like_a_models),
        cmocka_unit_test(the_widest_row_agrees),
        cmocka_unit_test(the_edge_of_top_p_falls_at_the_same_last_bit),
        cmocka_unit_test(a_dead_heat_goes_to_the_same_token),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
