#include "sequence/budget.h"

#include "mask/catalog/fitting.h"
#include "sequence/bans.h"

bool ld_budget_cuts_catalog(const struct ld_rules *rules) {
    return rules->must_finish && rules->selection.catalog != NULL &&
           ld_catalog_facts(rules->selection.catalog)->longest > rules->max_tokens;
}

static bool start_constraint(struct ld_output *output, struct ld_error *error) {
    struct ld_arena arena = {0};
    struct ld_bans bans;
    bool started =
        ld_bans_gather(output, &arena, &bans, error) &&
        ld_matcher_set_budget(output->constraint, output->rules->max_tokens, bans, error);
    ld_arena_free(&arena);
    return started;
}

static bool start_catalog(const struct ld_output *output, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    uint32_t shortest =
        ld_cursor_shortest(&rules->selection, ld_output_cursor(output), rules->max_tokens);
    return shortest <= rules->max_tokens ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "max_tokens is %u; must_finish needs at least %u for this catalog",
                   rules->max_tokens, shortest);
}

bool ld_budget_start(struct ld_output *output, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    if (rules->must_finish && rules->parameters.no_repeat_ngram_size > 0) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "must_finish cannot be kept under no_repeat_ngram_size, which may ban "
                       "every way to finish; set that to 0, or use a penalty");
    }
    if (ld_budget_cuts_catalog(rules)) {
        return start_catalog(output, error);
    }
    return !rules->must_finish || output->constraint == NULL || start_constraint(output, error);
}

bool ld_budget_binds(struct ld_output *output, bool *binds, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    if (output->constraint != NULL) {
        return ld_matcher_budget_binds(output->constraint, binds, error);
    }
    *binds = ld_budget_cuts_catalog(rules) &&
             ld_cursor_remove_overlong(&rules->selection, ld_output_cursor(output),
                                       rules->max_tokens, NULL);
    return true;
}

bool ld_budget_check_cursor(const struct ld_rules *rules, struct ld_cursor cursor, uint32_t token,
                            struct ld_error *error) {
    return !ld_budget_cuts_catalog(rules) ||
           ld_cursor_shortest(&rules->selection, cursor, rules->max_tokens) <= rules->max_tokens ||
           LD_FAIL(error, LD_TOKEN_REJECTED,
                   "must_finish does not allow token %u: its items take more than max_tokens, "
                   "which is %u",
                   token, rules->max_tokens);
}

bool ld_budget_exhausts_cursor(const struct ld_rules *rules, struct ld_cursor cursor) {
    cursor.run.first += cursor.matched;
    return ld_budget_cuts_catalog(rules) &&
           ld_cursor_shortest(&rules->selection, cursor, rules->max_tokens) > rules->max_tokens;
}
