#include "sampling/plan.h"

#include "sampling/elementary.h"
#include "sampling/stages.h"

static void add_stage(struct ld_plan *plan, const struct ld_parameters *parameters,
                      enum ld_stage stage) {
    const struct ld_preset_rules *preset = ld_preset_of(parameters);
    switch (stage) {
    case LD_STAGE_TEMPERATURE:
        plan->temperature = ld_working_temperature(parameters->temperature);
        break;
    case LD_STAGE_TOP_K:
        plan->top_k = (uint32_t)parameters->top_k < plan->width ? (uint32_t)parameters->top_k : 0;
        plan->top_k_keeps_ties = preset->keeps_ties;
        break;
    case LD_STAGE_TOP_P:
        plan->top_p = ld_share_to_reach(parameters->top_p, preset->top_p_passes);
        plan->top_p_temperature = plan->temperature;
        plan->top_p_after_top_k = plan->top_k > 0;
        plan->top_p_after_min_p = plan->min_p_offset > -INFINITY;
        break;
    case LD_STAGE_MIN_P:
        plan->min_p_offset = plan->temperature * ld_log(parameters->min_p);
        break;
    default:
        plan->needs_cpu = true;
    }
}

struct ld_plan ld_plan_of(const struct ld_parameters *parameters, uint32_t width) {
    struct ld_plan plan = {
        .temperature = 1,
        .top_p_temperature = 1,
        .min_p_offset = -INFINITY,
        .penalties = ld_penalties_of(parameters),
        .penalty_window = ld_parameters_penalise(parameters) ? ld_penalty_window(parameters) : 0,
        .width = width,
        .logprobs_at = parameters->logprobs_at,
        .top_logprobs = parameters->logprobs_at == LD_LOGPROBS_NONE ? 0 : parameters->top_logprobs,
        .max_kept = parameters->max_kept,
        .greedy = parameters->temperature == 0 && ld_stages_fuse(parameters),
        .counts_prompt = ld_preset_of(parameters)->prompt == LD_PROMPT_IN_ALL_PENALTIES,
        .entropy = parameters->entropy,
        .needs_cpu = parameters->dry_multiplier > 0,
    };
    if (plan.greedy) {
        return plan;
    }
    plan.needs_cpu |= parameters->dynatemp_range > 0 || parameters->mirostat_tau > 0 ||
                      parameters->redraw_window > 0 || parameters->min_keep > 1;
    struct ld_stages stages = ld_stages_of(parameters);
    for (uint32_t i = 0; i < stages.count; i++) {
        add_stage(&plan, parameters, stages.items[i]);
    }
    return plan;
}
