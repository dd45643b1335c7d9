/* The sparse rows that the GPU makes: their lists and bounds are the true ones. */
#include "sampling/cpu/adjust.h"
#include "sampling/cpu/scratch.h"
#include "tests/cuda/trial.h"

/* By selection, with ties to the lower id. Returns the next logit. A bad one lists nothing. */
static float mark_top(const float *logits, uint32_t width, uint32_t n, bool *is_listed) {
    bool *is_taken = allocate(width, sizeof *is_taken);
    float next = -INFINITY;
    for (uint32_t taken = 0; taken <= n; taken++) {
        uint32_t best = 0;
        next = -INFINITY;
        for (uint32_t token = 0; token < width; token++) {
            float logit = isnan(logits[token]) ? INFINITY : logits[token];
            if (!is_taken[token] && logit > next) {
                best = token;
                next = logit;
            }
        }
        if (!isfinite(next)) {
            break;
        }
        is_taken[best] = true;
        is_listed[best] |= taken < n;
    }
    free(is_taken);
    return next;
}

static float *adjusted_logits(const struct trial *trial) {
    struct ld_sampler *sampler = sampler_for(ld_simd_best());
    struct ld_draw draw = trial_draw(trial);
    struct ld_view view = ld_view_of(sampler->kernels, draw.row, trial->allowed, sampler->peaks);
    ld_adjust(&view, &sampler->patches, &draw);
    float *logits = allocate(trial->width, sizeof *logits);
    for (uint32_t token = 0; token < trial->width; token++) {
        logits[token] = ld_view_logit(&view, token);
    }
    ld_history_free((struct ld_history *)draw.history);
    return logits;
}

static void assert_log_sum_exp(const struct trial *trial, double found) {
    double peak = -INFINITY;
    for (uint32_t token = 0; token < trial->width; token++) {
        peak = fmax(peak, isnan(trial->logits[token]) ? INFINITY : trial->logits[token]);
    }
    double mass = 0;
    for (uint32_t token = 0; token < trial->width; token++) {
        mass += exp(trial->logits[token] - peak);
    }
    assert_true(isfinite(peak) ? fabs(found - (peak + log(mass))) <= 4e-6 : found == peak);
}

static void check_row(const struct trial *trial, uint32_t n, const struct ld_row_outcome *outcome) {
    bool *expected = allocate(trial->width, sizeof *expected);
    bool *listed = allocate(trial->width, sizeof *listed);
    float *adjusted = adjusted_logits(trial);
    assert_true(outcome->bound == mark_top(trial->logits, trial->width, n, expected));
    assert_true(outcome->adjusted_bound == mark_top(adjusted, trial->width, n, expected));
    for (uint32_t i = 0; i < outcome->top_count; i++) {
        listed[outcome->top[i].token] = true;
        assert_true(outcome->top[i].logprob == trial->logits[outcome->top[i].token]);
    }
    assert_memory_equal(listed, expected, trial->width * sizeof *listed);
    assert_log_sum_exp(trial, outcome->log_sum_exp);
    free(adjusted);
    free(listed);
    free(expected);
}

static void a_sparse_row_lists_the_top_before_and_after_mask_and_penalties(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct scenario scenario = scenario_make(seed, seed % 30 == 0 ? 130000 : 3000);
        struct trial trial = trial_of_scenario(&scenario);
        struct rows rows = rows_of(&trial, 1, (struct placing){scenario.format, 0, 0});
        struct ld_cuda_row row = trial_row(&trial);
        row.action = LD_CUDA_SPARSE;
        rows.batch.rows = &row;
        rows.batch.top_n = (uint32_t)PICK(&(struct random){seed}, 1, 64, 64, 256, 1500);
        struct ld_cuda_step *step = submit(&rows.batch);
        check_row(&trial, rows.batch.top_n, outcomes_of(step));
        ld_cuda_release(step);
        rows_free(&rows);
        trial_free(&trial);
        scenario_free(&scenario);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sparse_row_lists_the_top_before_and_after_mask_and_penalties),
    };
    return cmocka_run_group_tests(tests, start_trials, end_trials);
}
