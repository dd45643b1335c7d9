/* A client can rewrite a shared row while it is read. Here the kernels do that between their calls,
 * so that a seed repeats the timing. The answer may be any, as long as it is well formed. */
#include "sampling/cpu/beam.h"
#include "sampling/cpu/scratch.h"
#include "tests/sampling/scenario.h"

enum {
    CASES = 12000,
    WIDEST = 1500,
    BEAMS = 4,
};

static struct {
    const struct ld_kernels *kernels;
    struct scenario *scenario;
    struct random random;
    uint32_t odds;
    bool has_written;
} writer;

static void perhaps_rewrite(void) {
    struct random *random = &writer.random;
    if (random_below(random, writer.odds) > 0) {
        return;
    }
    uint32_t width = writer.scenario->width;
    uint32_t first = random_below(random, 2) * random_below(random, width);
    uint32_t stride = (uint32_t)PICK(random, 1, 1, 7, width);
    double level = PICK(random, 0, 50, -50, 3e38, -3e38, -INFINITY, -INFINITY, INFINITY, NAN);
    double spread = PICK(random, 0, 3);
    for (uint32_t token = first; token < width; token += stride) {
        writer.scenario->logits[token] = (float)(level + spread * random_uniform(random));
    }
    writer.has_written = true;
}

static float peak(const void *block) {
    perhaps_rewrite();
    return writer.kernels->peak(block);
}

static float peak_within(const uint32_t *bits, const void *block) {
    perhaps_rewrite();
    return writer.kernels->peak_within(bits, block);
}

static void peaks_f32(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]) {
    perhaps_rewrite();
    writer.kernels->peaks_f32(blocks, out);
}

static void block_mass(const void *block, const struct ld_weighing *weighing,
                       struct ld_block_mass *out) {
    perhaps_rewrite();
    writer.kernels->mass(block, weighing, out);
}

static void moment(const void *block, const struct ld_weighing *weighing, struct ld_moment *out) {
    perhaps_rewrite();
    writer.kernels->moment(block, weighing, out);
}

static uint32_t gather(const void *block, uint32_t first_token, float floor, float *logits,
                       uint32_t *tokens) {
    perhaps_rewrite();
    uint32_t count = writer.kernels->gather(block, first_token, floor, logits, tokens);
    perhaps_rewrite();
    return count;
}

static void with_each_case(bool (*answers)(struct ld_sampler *sampler, struct ld_draw *draw)) {
    struct ld_sampler *sampler = sampler_for(ld_simd_best());
    static struct ld_kernels rewriting;
    writer.kernels = ld_kernels_for(ld_simd_best());
    rewriting = *writer.kernels;
    rewriting.peak = peak;
    rewriting.peak_within = peak_within;
    rewriting.peaks_f32 = peaks_f32;
    rewriting.mass = block_mass;
    rewriting.moment = moment;
    rewriting.gather = gather;
    sampler->kernels = &rewriting;
    uint32_t answered = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        struct scenario scenario = scenario_make(seed, WIDEST);
        struct ld_draw draw = scenario_draw(&scenario);
        writer.scenario = &scenario;
        writer.random.state = seed;
        writer.odds = (uint32_t)PICK(&writer.random, 3, 10, 30);
        writer.has_written = false;
        answered += answers(sampler, &draw) && writer.has_written;
        scenario_free(&scenario);
    }
    assert_in_range(answered, CASES / 10, CASES);
}

static bool is_allowed(uint32_t token) {
    return token < writer.scenario->width && writer.scenario->allowed[token];
}

static bool draws(struct ld_sampler *sampler, struct ld_draw *draw) {
    struct ld_parameters *parameters = &writer.scenario->parameters;
    if (random_below(&writer.random, 3) > 0) {
        scenario_add_samplers(writer.scenario, draw);
        parameters->entropy = parameters->logprobs_at != LD_LOGPROBS_NONE;
        parameters->max_kept = (uint32_t)PICK(&writer.random, 0, 5);
    }
    struct ld_sample sample;
    if (ld_sampler_draw(sampler, draw, &sample) != LD_SAMPLE_OK) {
        return false;
    }
    assert_true(is_allowed(sample.token));
    assert_true(isfinite(sample.mirostat_mu));
    assert_in_range(sample.top_count, 0, parameters->top_logprobs);
    for (uint32_t i = 0; i < sample.top_count; i++) {
        assert_in_range(sample.top[i].token, 0, draw->row.width - 1);
    }
    assert_in_range(sample.kept_count, 0, parameters->max_kept);
    for (uint32_t i = 0; i < sample.kept_count; i++) {
        assert_true(is_allowed(sample.kept[i]));
    }
    return true;
}

static bool offers(struct ld_sampler *sampler, struct ld_draw *draw) {
    struct ld_continuation items[BEAMS];
    struct ld_shortlist list = {items, BEAMS, 0};
    struct ld_beam beam = {.normalise_after_mask = random_below(&writer.random, 2)};
    uint32_t culprit;
    while (beam.index < 2 && ld_shortlist_offer(&list, sampler, draw, beam, &culprit)) {
        beam.index++;
    }
    for (uint32_t i = 0; i < list.count; i++) {
        assert_true(is_allowed(items[i].token));
    }
    return list.count > 0;
}

static void a_draw_fails_or_gives_an_allowed_token(void **state) {
    (void)state;
    with_each_case(draws);
}

static void beams_continue_with_allowed_tokens(void **state) {
    (void)state;
    with_each_case(offers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_draw_fails_or_gives_an_allowed_token),
        cmocka_unit_test(beams_continue_with_allowed_tokens),
    };
    return cmocka_run_group_tests(tests, make_samplers, free_samplers);
}
