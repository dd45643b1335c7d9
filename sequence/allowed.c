/* A set starts as a view of the first restriction, and is copied into the workspace only when a
 * second one changes it. So a constraint or an allow list alone reaches the sampler as it is. */
#include "sequence/allowed.h"

#include "base/bitset.h"
#include "mask/catalog/fitting.h"
#include "sampling/repeats.h"
#include "sampling/stages.h"
#include "sequence/budget.h"

struct set {
    struct ld_allowed view;
    bool restricted; /* until then the view is every real token */
    uint32_t size;
    struct ld_workspace *workspace;
};

void ld_allowed_write(struct ld_allowed allowed, uint32_t size, uint32_t *bits) {
    size_t words = ld_bitset_words(size);
    if (allowed.bits != NULL) {
        memcpy(bits, allowed.bits, words * sizeof *bits);
    } else if (allowed.ids != NULL) {
        memset(bits, 0, words * sizeof *bits);
        for (uint32_t i = 0; i < allowed.id_count; i++) {
            ld_bitset_add(bits, allowed.ids[i]);
        }
    } else {
        memset(bits, 0xFF, words * sizeof *bits);
        bits[words - 1] >>= words * 32 - size;
    }
}

bool ld_allowed_has(struct ld_allowed allowed, uint32_t token) {
    if (allowed.ids != NULL) {
        return ld_tokens_contain((struct ld_token_list){allowed.ids, allowed.id_count}, token);
    }
    return allowed.bits == NULL || ld_bitset_has(allowed.bits, token);
}

bool ld_allowed_list(struct ld_allowed allowed, uint32_t size, ld_token_array *tokens) {
    if (allowed.ids != NULL) {
        return LD_ARRAY_APPEND(tokens, allowed.ids, allowed.id_count);
    }
    for (uint32_t token = 0; token < size; token++) {
        if ((allowed.bits == NULL || ld_bitset_has(allowed.bits, token)) &&
            !LD_ARRAY_PUSH(tokens, token)) {
            return false;
        }
    }
    return true;
}

static uint32_t *edit(struct set *set) {
    uint32_t *bits = set->workspace->bits;
    if (set->view.bits != bits) {
        ld_allowed_write(set->view, set->size, bits);
        set->view = (struct ld_allowed){.bits = bits};
        set->restricted = true;
    }
    return bits;
}

/* `other` holds no padding. */
static void intersect(struct set *set, struct ld_allowed other) {
    if (!set->restricted) {
        set->view = other;
        set->restricted = true;
        return;
    }
    if (other.bits == NULL) {
        ld_allowed_write(other, set->size, set->workspace->other_bits);
        other.bits = set->workspace->other_bits;
    }
    uint32_t *bits = edit(set);
    size_t words = ld_bitset_words(set->size);
    for (size_t i = 0; i < words; i++) {
        bits[i] &= other.bits[i];
    }
}

struct ld_allowed ld_allowed_view(struct ld_mask mask) {
    /* An empty list still needs an address, or it would stand for every token. */
    static const uint32_t none[1];
    if (mask.bits != NULL) {
        return (struct ld_allowed){.bits = mask.bits};
    }
    return (struct ld_allowed){.ids = mask.count == 0 ? none : mask.ids, .id_count = mask.count};
}

static bool only_ends(struct ld_mask mask, struct ld_token_list ends) {
    size_t shared = 0;
    for (size_t i = 0; i < ends.count; i++) {
        shared += ld_allowed_has(ld_allowed_view(mask), ends.ids[i]);
    }
    return shared == mask.count;
}

/* Merges two ascending lists, so that a few allowed tokens cost no bitset. */
static void add_to_list(struct set *set, struct ld_token_list ends) {
    struct ld_allowed old = set->view;
    uint32_t *list = set->workspace->list;
    uint32_t count = 0;
    for (size_t i = 0, k = 0; i < old.id_count || k < ends.count; count++) {
        uint32_t listed = i < old.id_count ? old.ids[i] : UINT32_MAX;
        uint32_t end = k < ends.count ? ends.ids[k] : UINT32_MAX;
        list[count] = listed < end ? listed : end;
        i += listed <= end;
        k += end <= listed;
    }
    set->view = (struct ld_allowed){.ids = list, .id_count = count};
}

static void apply_end_tokens(struct set *set, struct ld_token_list ends, bool may_end) {
    if (may_end && !set->restricted) {
        return;
    }
    if (may_end && set->view.ids != NULL &&
        set->view.id_count + ends.count <= ld_bitset_words(set->size)) {
        add_to_list(set, ends);
        return;
    }
    for (size_t i = 0; i < ends.count; i++) {
        (may_end ? ld_bitset_add : ld_bitset_remove)(edit(set), ends.ids[i]);
    }
}

/* For an engine that ends a request at any of its stop tokens, even in the middle of a match. */
static void hold_back_stop_tokens(struct set *set, const struct ld_rules *rules) {
    for (size_t i = 0; i < rules->end_tokens.count; i++) {
        uint32_t token = rules->end_tokens.ids[i];
        if (ld_vocabulary_kind(rules->vocabulary, token) == LD_TOKEN_TEXT &&
            ld_allowed_has(set->view, token)) {
            ld_bitset_remove(edit(set), token);
        }
    }
}

static bool is_constrained(const struct ld_rules *rules) {
    return rules->constraint != NULL || rules->selection.catalog != NULL;
}

static bool constraint_mask(struct ld_output *output, const struct set *set, struct ld_mask *mask,
                            struct ld_error *error) {
    if (output->constraint != NULL) {
        return ld_matcher_mask(output->constraint, mask, error);
    }
    *mask = ld_cursor_mask(&output->rules->selection, ld_output_cursor(output), set->size,
                           set->workspace->catalog_mask);
    if (ld_budget_cuts_catalog(output->rules)) {
        uint32_t *bits = set->workspace->other_bits;
        size_t words = ld_bitset_words(set->size);
        ld_allowed_write(ld_allowed_view(*mask), set->size, bits);
        ld_cursor_remove_overlong(&output->rules->selection, ld_output_cursor(output),
                                  output->rules->max_tokens, bits);
        *mask = (struct ld_mask){
            .bits = memcpy(set->workspace->catalog_mask, bits, words * sizeof *bits),
            .count = ld_bitset_count(bits, words)};
    }
    return true;
}

/* The bans' mask has no end token, so those that the constraint or catalog names are put back. */
static bool ban_strings(struct set *set, struct ld_output *output, struct ld_mask constraint,
                        struct ld_error *error) {
    struct ld_mask unbanned;
    if (!ld_matcher_mask(output->banned_strings, &unbanned, error)) {
        return false;
    }
    intersect(set, ld_allowed_view(unbanned));
    struct ld_token_list ends = ld_vocabulary_end_tokens(output->rules->vocabulary);
    for (size_t i = 0; is_constrained(output->rules) && i < ends.count; i++) {
        if (ld_allowed_has(ld_allowed_view(constraint), ends.ids[i])) {
            ld_bitset_add(edit(set), ends.ids[i]);
        }
    }
    return true;
}

static void ban_repeated_ngrams(struct set *set, struct ld_recent recent, uint32_t size) {
    struct ld_repeats repeats;
    ld_repeats_start(&repeats, recent, size - 1, size - 1);
    for (struct ld_repeat repeat; ld_repeats_next(&repeats, &repeat);) {
        ld_bitset_remove(edit(set), repeat.next);
    }
}

bool ld_allowed_if(struct ld_output *output, bool may_end, struct ld_workspace *workspace,
                   struct ld_allowed *allowed, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    struct set set = {.view = {.bits = ld_vocabulary_real_tokens(rules->vocabulary)},
                      .size = ld_vocabulary_size(rules->vocabulary),
                      .workspace = workspace};
    struct ld_mask mask = {0};
    if (is_constrained(rules)) {
        if (!constraint_mask(output, &set, &mask, error)) {
            return false;
        }
        intersect(&set, ld_allowed_view(mask));
        may_end = may_end || only_ends(mask, rules->end_tokens);
    }
    if (output->banned_strings != NULL && !ban_strings(&set, output, mask, error)) {
        return false;
    }
    if (ld_output_state(output)->matches) {
        apply_end_tokens(&set, rules->end_tokens, may_end);
    } else if (output->constraint != NULL && ld_preset_of(&rules->parameters)->holds_stops) {
        hold_back_stop_tokens(&set, rules);
    }
    if (rules->allow_list.count > 0) {
        intersect(&set, (struct ld_allowed){.ids = rules->allow_list.ids,
                                            .id_count = (uint32_t)rules->allow_list.count});
    }
    if (rules->bad_words.count > 0) {
        struct ld_token_list history = {output->tokens.items, output->tokens.count};
        ld_bad_words_remove(&rules->bad_words, history, edit(&set));
    }
    if (rules->parameters.no_repeat_ngram_size > 0) {
        ban_repeated_ngrams(&set, ld_output_recent(output), rules->parameters.no_repeat_ngram_size);
    }
    *allowed = set.view;
    return true;
}

bool ld_allowed_next(struct ld_output *output, struct ld_workspace *workspace,
                     struct ld_allowed *allowed, struct ld_error *error) {
    bool may_end = ld_output_length(output) >= output->rules->min_tokens;
    return ld_allowed_if(output, may_end, workspace, allowed, error);
}

void ld_allowed_explain_empty(const struct ld_output *output, struct ld_error *error) {
    const struct ld_rules *rules = output->rules;
    uint32_t position = ld_output_length(output);
    ld_error_set(error, LD_NOTHING_ALLOWED,
                 "nothing is allowed at position %u: every token is ruled out by a logit of "
                 "-inf%s%s%s%s%s%s%s%s",
                 position, rules->parameters.bias_count > 0 ? " or logit_bias" : "",
                 is_constrained(rules) ? " or the constraint" : "",
                 rules->must_finish ? " or must_finish" : "",
                 rules->allow_list.count > 0 ? " or allowed_token_ids" : "",
                 rules->bad_words.count > 0 ? " or bad_words_ids" : "",
                 rules->banned_strings != NULL ? " or banned_strings" : "",
                 rules->parameters.no_repeat_ngram_size > 0 ? " or no_repeat_ngram_size" : "",
                 position < rules->min_tokens ? " or min_tokens" : "");
}
