#include "sequence/budget.h"

#include <math.h>

#include "base/bitset.h"
#include "mask/catalog/fitting.h"
#include "sampling/stages.h"
#include "sequence/allowed.h"

bool ld_budget_cuts_catalog(const struct ld_rules *rules) {
    return rules->must_finish && rules->selection.catalog != NULL &&
           ld_catalog_facts(rules->selection.catalog)->longest > rules->max_tokens;
}

/* The bans' mask has no end token, though a constraint that names one may take it. */
static bool remove_banned_pieces(struct ld_output *output, uint32_t *bits, struct ld_error *error) {
    const struct ld_vocabulary *vocabulary = output->rules->vocabulary;
    struct ld_mask mask;
    if (!ld_matcher_mask(output->banned_strings, &mask, error)) {
        return false;
    }
    for (uint32_t token = 0, size = ld_vocabulary_size(vocabulary); token < size; token++) {
        if (!ld_allowed_has(ld_allowed_view(mask), token) &&
            !ld_tokens_contain(ld_vocabulary_end_tokens(vocabulary), token)) {
            ld_bitset_remove(bits, token);
        }
    }
    return true;
}

/* Leaves out the tokens that cannot be drawn before a match, whatever has come before them. */
static bool write_unbanned(struct ld_output *output, uint32_t *bits, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    struct ld_allowed listed = {.ids = rules->allow_list.count > 0 ? rules->allow_list.ids : NULL,
                                .id_count = (uint32_t)rules->allow_list.count};
    ld_allowed_write(listed, ld_vocabulary_size(rules->vocabulary), bits);
    ld_bad_words_remove(&rules->bad_words, (struct ld_token_list){0}, bits);
    for (uint32_t i = 0; i < rules->parameters.bias_count; i++) {
        if (rules->parameters.biases[i].value == -INFINITY) {
            ld_bitset_remove(bits, rules->parameters.biases[i].token);
        }
    }
    for (size_t i = 0; ld_preset_of(&rules->parameters)->holds_stops && i < rules->end_tokens.count;
         i++) {
        if (ld_vocabulary_kind(rules->vocabulary, rules->end_tokens.ids[i]) == LD_TOKEN_TEXT) {
            ld_bitset_remove(bits, rules->end_tokens.ids[i]);
        }
    }
    return output->banned_strings == NULL || remove_banned_pieces(output, bits, error);
}

static bool start_constraint(struct ld_output *output, struct ld_error *error) {
    uint32_t size = ld_vocabulary_size(output->rules->vocabulary);
    size_t words = ld_bitset_words(size);
    uint32_t *unbanned = malloc(words * sizeof *unbanned);
    if (unbanned == NULL) {
        return ld_out_of_memory(error);
    }
    bool started =
        write_unbanned(output, unbanned, error) &&
        ld_matcher_set_budget(output->constraint, output->rules->max_tokens,
                              ld_bitset_count(unbanned, words) < size ? unbanned : NULL, error);
    free(unbanned);
    return started;
}

bool ld_budget_start(struct ld_output *output, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    if (ld_budget_cuts_catalog(rules)) {
        uint32_t shortest =
            ld_cursor_shortest(&rules->selection, ld_output_cursor(output), rules->max_tokens);
        return shortest <= rules->max_tokens ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "max_tokens is %u; must_finish needs at least %u for this catalog",
                       rules->max_tokens, shortest);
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
