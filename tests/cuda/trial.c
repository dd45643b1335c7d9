#include "tests/cuda/trial.h"

#include "sampling/stages.h"

struct ld_cuda_sampler *gpu;
CUstream stream;

int start_trials(void **state) {
    struct ld_error error;
    stream = gpu_start();
    gpu = ld_cuda_sampler_new(0, &error);
    if (gpu == NULL) {
        print_error("%s\n", error.message);
        return -1;
    }
    print_message("The GPU is %s.\n", gpu_is_emulated() ? "emulated" : "real");
    return make_samplers(state);
}

int end_trials(void **state) {
    ld_cuda_sampler_free(gpu);
    return free_samplers(state);
}

struct trial trial_of(const struct ld_parameters *parameters, const float *logits, uint32_t width) {
    return (struct trial){
        .parameters = *parameters, .width = width, .logits = logits, .given_token = LD_NO_TOKEN};
}

void trial_append(struct trial *trial, uint32_t token) {
    assert_true(LD_ARRAY_PUSH(&trial->tokens, token));
    trial->unsent++;
}

static void choose_stage_order(struct scenario *scenario, struct random *random) {
    static const uint32_t stages[] = {LD_STAGE_TEMPERATURE, LD_STAGE_TOP_K, LD_STAGE_TOP_P,
                                      LD_STAGE_MIN_P};
    for (uint32_t i = 0; i < COUNT_OF(stages); i++) {
        uint32_t place = random_below(random, i + 1);
        scenario->order[i] = scenario->order[place];
        scenario->order[place] = stages[i];
    }
    scenario->parameters.order = scenario->order;
    scenario->parameters.order_count = random_below(random, 4) == 0 ? COUNT_OF(stages) : 0;
}

static void choose_details(struct scenario *scenario, struct random *random) {
    struct ld_parameters *parameters = &scenario->parameters;
    parameters->max_kept = (uint32_t)PICK(random, 0, 0, 0, 1, 30, 2000, LD_MAX_KEPT_TOKENS);
    if (parameters->logprobs_at != LD_LOGPROBS_NONE && random_below(random, 4) == 0) {
        for (uint32_t i = 0; i < COUNT_OF(scenario->recent); i++) {
            scenario->recent[i] = random_below(random, scenario->width);
        }
        parameters->entropy = true;
        parameters->logprob_tokens = scenario->recent;
        parameters->logprob_token_count = random_below(random, COUNT_OF(scenario->recent));
    }
}

struct trial trial_of_scenario(struct scenario *scenario) {
    struct ld_parameters *parameters = &scenario->parameters;
    struct random *random = &(struct random){parameters->seed};
    parameters->preset = random_below(random, LD_PRESET_LLAMA_CPP + 1);
    parameters->penalty_window =
        (int32_t)PICK(random, LD_PRESET_WINDOW, LD_PRESET_WINDOW, LD_WHOLE_WINDOW, 0, 30, 400);
    choose_stage_order(scenario, random);
    choose_details(scenario, random);
    struct trial trial = trial_of(parameters, scenario->logits, scenario->width);
    trial.allowed = scenario_draw(scenario).allowed.bits;
    trial.real_tokens = scenario->real_bits;
    if (random_below(random, 6) == 0) {
        trial.given_token = random_below(random, scenario->width);
    }
    for (uint32_t token = 0; token < scenario->width; token++) {
        assert_true(!scenario->in_prompt[token] || LD_ARRAY_PUSH(&trial.tokens, token));
    }
    trial.prompt_count = (uint32_t)trial.tokens.count;
    for (uint32_t token = 0; token < scenario->width; token++) {
        for (uint32_t i = 0; i < scenario->output_count[token]; i++) {
            trial_append(&trial, token);
        }
    }
    return trial;
}

void trial_free(struct trial *trial) {
    ld_cuda_sequence_free(gpu, trial->sequence);
    free(trial->tokens.items);
    free(trial->masks[0]);
    free(trial->masks[1]);
}

static struct ld_cuda_mask *mask_of(const uint32_t *bits, uint32_t width) {
    if (bits == NULL) {
        return NULL;
    }
    uint32_t words = (width + 31) / 32;
    struct ld_cuda_mask *mask = allocate(1, sizeof *mask + words * sizeof *bits);
    mask->word_count = words;
    memcpy(mask->bits, bits, words * sizeof *bits);
    return mask;
}

static bool sees_prompt(const struct trial *trial) {
    return ld_preset_of(&trial->parameters)->prompt != LD_PROMPT_IN_NO_PENALTY;
}

static void open_on_gpu(struct trial *trial) {
    const struct ld_parameters *parameters = &trial->parameters;
    struct ld_cuda_settings settings = {.plan = ld_plan_of(parameters, trial->width),
                                        .seed = parameters->seed,
                                        .biases = parameters->biases,
                                        .logprob_tokens = parameters->logprob_tokens,
                                        .prompt = trial->tokens.items,
                                        .bias_count = parameters->bias_count,
                                        .logprob_token_count = parameters->logprob_token_count,
                                        .prompt_count =
                                            sees_prompt(trial) ? trial->prompt_count : 0};
    struct ld_error error;
    trial->sequence = ld_cuda_sequence_new(gpu, &settings, &error);
    assert_non_null(trial->sequence);
    trial->masks[0] = mask_of(trial->allowed, trial->width);
    trial->masks[1] = mask_of(trial->real_tokens, trial->width);
}

static uint32_t position_of(const struct trial *trial) {
    return (uint32_t)trial->tokens.count - trial->prompt_count;
}

struct ld_cuda_row trial_row(struct trial *trial) {
    if (trial->sequence == NULL) {
        open_on_gpu(trial);
    }
    uint32_t unsent = trial->unsent;
    trial->unsent = 0;
    return (struct ld_cuda_row){
        .sequence = trial->sequence,
        .allowed = trial->masks[0],
        .real_tokens = trial->masks[1],
        .history = unsent == 0 ? NULL : trial->tokens.items + trial->tokens.count - unsent,
        .history_count = unsent,
        .action = LD_CUDA_DRAW,
        .position = position_of(trial),
        .token_before = LD_NO_TOKEN,
        .given_token = trial->given_token,
        .commits = true};
}

static struct ld_history *history_of(const struct trial *trial) {
    bool counts_prompt = ld_preset_of(&trial->parameters)->prompt == LD_PROMPT_IN_ALL_PENALTIES;
    struct ld_history *history = ld_history_new(
        trial->tokens.items, sees_prompt(trial) && !counts_prompt ? trial->prompt_count : 0);
    assert_non_null(history);
    for (size_t i = counts_prompt ? 0 : trial->prompt_count; i < trial->tokens.count; i++) {
        assert_true(ld_history_push(history, trial->tokens.items[i]));
    }
    return history;
}

static void assert_close(float one, float other) {
    if (one != other && !logprob_is_close(one, other)) {
        fail_msg("the GPU gives %.9g and the CPU %.9g", one, other);
    }
}

static int ascending(const void *one, const void *other) {
    return (*(const uint32_t *)one > *(const uint32_t *)other) -
           (*(const uint32_t *)one < *(const uint32_t *)other);
}

static void assert_same_report(const struct ld_parameters *parameters,
                               const struct ld_row_outcome *outcome,
                               const struct ld_sample *sample) {
    assert_close(outcome->logprob, sample->logprob);
    assert_close(outcome->entropy, sample->entropy);
    assert_int_equal(outcome->rank, sample->rank);
    assert_int_equal(outcome->top_count, sample->top_count);
    for (uint32_t i = 0; i < sample->top_count; i++) {
        assert_int_equal(outcome->top[i].token, sample->top[i].token);
        assert_close(outcome->top[i].logprob, sample->top[i].logprob);
    }
    for (uint32_t i = 0; i < parameters->logprob_token_count; i++) {
        assert_close(outcome->token_logprobs[i], sample->token_logprobs[i]);
    }
    assert_int_equal(outcome->kept_total, sample->kept_total);
    assert_int_equal(outcome->kept_count, sample->kept_count);
    if (sample->kept_count > 0) {
        qsort(outcome->kept, outcome->kept_count, sizeof *outcome->kept, ascending);
        assert_memory_equal(outcome->kept, sample->kept, sample->kept_count * sizeof *sample->kept);
    }
}

struct ld_draw trial_draw(const struct trial *trial) {
    return (struct ld_draw){
        .row = {trial->logits, LD_F32, trial->width, NULL},
        .parameters = &trial->parameters,
        .history = ld_parameters_use_history(&trial->parameters) ? history_of(trial) : NULL,
        .recent = {trial->tokens.items, (uint32_t)trial->tokens.count},
        .allowed = {.bits = trial->allowed},
        .real_tokens = trial->real_tokens,
        .given_token = trial->given_token == LD_NO_TOKEN ? NULL : &trial->given_token,
        .position = position_of(trial)};
}

void trial_check(struct trial *trial, const struct ld_row_outcome *outcome) {
    const struct ld_parameters *parameters = &trial->parameters;
    struct ld_draw draw = trial_draw(trial);
    struct ld_sample sample;
    enum ld_sample_status status = ld_sampler_draw(sampler_for(ld_simd_best()), &draw, &sample);
    ld_history_free((struct ld_history *)draw.history);
    if (outcome->status != status || outcome->token != sample.token) {
        fail_msg("with seed %llu at position %u, the GPU gives status %u and token %u; the CPU %u "
                 "and %u",
                 (unsigned long long)parameters->seed, draw.position, outcome->status,
                 outcome->token, status, sample.token);
    }
    if (status == LD_SAMPLE_OK) {
        assert_same_report(parameters, outcome, &sample);
        assert_true(LD_ARRAY_PUSH(&trial->tokens, sample.token));
    }
}

struct rows rows_of(const struct trial *trials, uint32_t count, struct placing placing) {
    uint32_t width = 0;
    for (uint32_t i = 0; i < count; i++) {
        width = trials[i].width > width ? trials[i].width : width;
    }
    size_t logit_size = ld_format_size(placing.format);
    size_t stride = width + placing.gap;
    size_t size = placing.offset + (count * stride - placing.gap) * logit_size;
    char *bytes = memset(allocate(size, 1), 0xFF, size);
    for (uint32_t i = 0; i < count; i++) {
        encode(trials[i].logits, trials[i].width, placing.format,
               bytes + placing.offset + i * stride * logit_size);
    }
    char *memory = gpu_allocate(size);
    gpu_copy(memory, bytes, size);
    free(bytes);
    return (struct rows){{.logits = memory + placing.offset,
                          .tokens = gpu_allocate(count * sizeof(int64_t)),
                          .stream = stream,
                          .count = count,
                          .format = placing.format,
                          .width = width,
                          .token_size = sizeof(int64_t),
                          .stride = stride},
                         memory};
}

void rows_free(struct rows *rows) {
    gpu_free(rows->memory);
    gpu_free(rows->batch.tokens);
}

struct ld_cuda_step *submit(const struct ld_cuda_batch *batch) {
    struct ld_error error;
    struct ld_cuda_step *step = ld_cuda_submit(gpu, batch, &error);
    if (step == NULL) {
        fail_msg("%s", error.message);
    }
    return step;
}

const struct ld_row_outcome *outcomes_of(const struct ld_cuda_step *step) {
    struct ld_error error;
    const struct ld_row_outcome *outcomes = ld_cuda_wait(step, &error);
    assert_non_null(outcomes);
    return outcomes;
}

void trials_step(struct trial *trials, const struct rows *rows) {
    struct ld_cuda_batch batch = rows->batch;
    struct ld_cuda_row *listed = allocate(batch.count, sizeof *listed);
    int64_t *tokens = allocate(batch.count, sizeof *tokens);
    for (uint32_t i = 0; i < batch.count; i++) {
        listed[i] = trial_row(&trials[i]);
    }
    batch.rows = listed;
    struct ld_cuda_step *step = submit(&batch);
    const struct ld_row_outcome *outcomes = outcomes_of(step);
    gpu_copy(tokens, batch.tokens, batch.count * sizeof *tokens);
    for (uint32_t i = 0; i < batch.count; i++) {
        trial_check(&trials[i], &outcomes[i]);
        assert_int_equal(tokens[i], outcomes[i].status == LD_SAMPLE_OK ? outcomes[i].token : 0);
    }
    ld_cuda_release(step);
    free(listed);
    free(tokens);
}

void trials_run(struct trial *trials, uint32_t count, struct placing placing, uint32_t steps) {
    struct rows rows = rows_of(trials, count, placing);
    for (uint32_t step = 0; step < steps; step++) {
        trials_step(trials, &rows);
    }
    rows_free(&rows);
}
