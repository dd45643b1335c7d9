#include "sequence/draw.h"

#include "sequence/allowed.h"
#include "sequence/sparse.h"

static bool draw_sparse(struct ld_draw *plan, const struct ld_step *step,
                        struct ld_workspace *workspace, struct ld_sample *sample,
                        struct ld_error *error) {
    struct ld_listing listing;
    plan->row.logits = workspace->row;
    plan->row.format = LD_F32;
    return ld_sparse_unpack(step, plan->row.width, workspace, &listing, error) &&
           (ld_sparse_draw(workspace->sampler, plan, listing, sample) ||
            LD_FAIL(error, LD_WHOLE_ROW_NEEDED,
                    "the sparse row does not settle the answer; send it whole"));
}

static bool check_token(const struct ld_draw *plan, uint32_t token, struct ld_error *error) {
    if (plan->given_token != NULL) {
        return token == *plan->given_token ||
               LD_FAIL(error, LD_INVALID_ARGUMENT, "the drawn token is %d, but the given one is %u",
                       (int32_t)token, *plan->given_token);
    }
    return (token < plan->row.width && ld_allowed_has(plan->allowed, token)) ||
           LD_FAIL(error, LD_TOKEN_REJECTED, "the drawn token, %d, is not allowed at position %u",
                   (int32_t)token, plan->position);
}

static bool check_lists(const struct ld_draw *plan, const struct ld_row_outcome *outcome,
                        struct ld_error *error) {
    const struct ld_parameters *parameters = plan->parameters;
    uint32_t most = parameters->logprobs_at == LD_LOGPROBS_NONE ? 0 : parameters->top_logprobs;
    bool fit = outcome->top_count <= most && outcome->kept_count <= parameters->max_kept &&
               outcome->token_logprob_count == parameters->logprob_token_count;
    for (uint32_t i = 0; fit && i < outcome->top_count; i++) {
        fit = outcome->top[i].token < plan->row.width;
    }
    for (uint32_t i = 0; fit && i < outcome->kept_count; i++) {
        fit = outcome->kept[i] < plan->row.width;
    }
    return fit ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the drawn row's alternatives, token_logprobs or kept set do not fit its "
                   "plan: it may list %u, must list %u and may list %u, of ids below %u",
                   most, parameters->logprob_token_count, parameters->max_kept, plan->row.width);
}

/* The draw was made elsewhere, so all of it that can be checked without the logits is. */
static bool take_outcome(const struct ld_draw *plan, const struct ld_row_outcome *outcome,
                         const struct ld_output *output, struct ld_sample *sample,
                         struct ld_error *error) {
    if (ld_plan_of(plan->parameters, plan->row.width).needs_cpu) {
        return LD_FAIL(error,
                       outcome->status == LD_SAMPLE_NOT_DRAWN ? LD_STALE : LD_INVALID_ARGUMENT,
                       "the sequence's samplers need its logits; send the row itself");
    }
    if (!ld_check_sample(outcome->status, outcome->token, output, error) ||
        !check_token(plan, outcome->token, error) || !check_lists(plan, outcome, error)) {
        return false;
    }
    if (outcome->kept_count > 1) {
        qsort(outcome->kept, outcome->kept_count, sizeof *outcome->kept, ld_tokens_compare);
    }
    *sample = (struct ld_sample){.token = outcome->token,
                                 .logprob = outcome->logprob,
                                 .rank = outcome->rank,
                                 .top = outcome->top,
                                 .top_count = outcome->top_count,
                                 .entropy = outcome->entropy,
                                 .token_logprobs = outcome->token_logprobs,
                                 .kept = outcome->kept,
                                 .kept_count = outcome->kept_count,
                                 .kept_total = outcome->kept_total};
    return true;
}

bool ld_draw_step(struct ld_draw *plan, const struct ld_step *step, const struct ld_output *output,
                  struct ld_workspace *workspace, struct ld_sample *sample,
                  struct ld_error *error) {
    if (step->drawn != NULL) {
        return take_outcome(plan, step->drawn, output, sample, error);
    }
    if (step->sparse != NULL) {
        return draw_sparse(plan, step, workspace, sample, error);
    }
    ld_draw_take_row(plan, step, 0, workspace);
    return ld_draw_sample(plan, output, workspace, sample, error);
}
