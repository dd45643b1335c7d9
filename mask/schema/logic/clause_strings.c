/* The algebra of clauses of strings. Constants stay lists of words for as long as they can, so
 * that telling the branches of a union apart by a constant builds no automaton. */
#include "base/utf8.h"
#include "mask/schema/logic/union.h"

static int compare_words(const void *a, const void *b) {
    uint32_t first = (*(struct ld_word *const *)a)->id;
    uint32_t second = (*(struct ld_word *const *)b)->id;
    return (first > second) - (first < second);
}

const struct ld_clause *ld_clause_of_words(struct ld_schema_workspace *work, struct ld_word **words,
                                           size_t count) {
    ld_work_sort(work, words, count, sizeof *words, compare_words);
    struct ld_clause plan = *work->whole[LD_JSON_STRING];
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || words[i] != words[i - 1]) {
            words[plan.words.count++] = words[i];
        }
    }
    plan.words.items = words;
    return count == 0 ? NULL : ld_clause_make(work, &plan);
}

ld_term ld_clause_term(struct ld_schema_workspace *work, const struct ld_clause *strings) {
    if (strings->words.count == 0) {
        return strings->term;
    }
    struct ld_bytes *texts = LD_WORK_NEW(work, struct ld_bytes, strings->words.count);
    for (size_t i = 0; i < strings->words.count; i++) {
        texts[i] = strings->words.items[i]->text;
    }
    return ld_term_literals(work->pool, texts, strings->words.count);
}

ld_term ld_clause_exact_term(struct ld_schema_workspace *work, const struct ld_clause *strings) {
    ld_term lengths = ld_term_repeat(work->pool, LD_TERM_ANY_CHARACTER, strings->min, strings->max);
    return ld_term_and(work->pool, ld_clause_term(work, strings), lengths);
}

static bool contains(struct ld_schema_workspace *work, const struct ld_clause *strings,
                     struct ld_word *word) {
    ld_work_charge(work, 1 + word->text.size / 32);
    if (strings->words.count > 0) {
        return bsearch(&word, strings->words.items, strings->words.count, sizeof word,
                       compare_words) != NULL;
    }
    size_t length = ld_utf8_length(word->text);
    return length >= strings->min && length <= strings->max &&
           ld_word_matches(work, strings->term, word);
}

/* Makes the plan those words of `listed` that are, or are not, in `other`. */
static bool filter(struct ld_schema_workspace *work, const struct ld_clause *listed,
                   const struct ld_clause *other, bool wanted, struct ld_clause *plan) {
    LD_ARRAY(struct ld_word *) kept = {0};
    for (size_t i = 0; i < listed->words.count; i++) {
        if (contains(work, other, listed->words.items[i]) == wanted) {
            LD_WORK_PUSH(work, &kept, listed->words.items[i]);
        }
    }
    const struct ld_refusal *refusal = plan->refusal;
    *plan = *work->whole[LD_JSON_STRING];
    plan->refusal = refusal;
    plan->words.items = kept.items;
    plan->words.count = kept.count;
    return kept.count > 0;
}

/* Whether the words of `a` are the fewest to go through. */
static bool leads(const struct ld_clause *a, const struct ld_clause *b) {
    return a->words.count > 0 && (b->words.count == 0 || a->words.count <= b->words.count);
}

static bool has_string(struct ld_schema_workspace *work, ld_term term, uint32_t min, uint32_t max) {
    if (term == LD_TERM_ANYTHING) {
        return true;
    }
    return min == 0 && max == LD_UNBOUNDED ? !ld_term_is_empty(work->pool, term)
                                           : ld_term_has_length(work->pool, term, min, max);
}

static bool tidy(struct ld_schema_workspace *work, struct ld_clause *plan) {
    return has_string(work, plan->term, plan->min, plan->max);
}

static bool narrow(struct ld_schema_workspace *work, struct ld_clause *plan,
                   const struct ld_clause *b) {
    struct ld_clause a = *plan;
    if (leads(&a, b)) {
        return filter(work, &a, b, true, plan);
    }
    if (leads(b, &a)) {
        return filter(work, b, &a, true, plan);
    }
    plan->term = ld_term_and(work->pool, a.term, b->term);
    return true;
}

static void violate(struct ld_schema_workspace *work, const struct ld_clause *a,
                    const struct ld_clause *b, struct ld_union *difference) {
    struct ld_clause plan = *a;
    if (a->words.count == 0) {
        plan.term = ld_term_difference(work->pool, a->term, ld_clause_term(work, b));
    } else if (!filter(work, a, b, false, &plan)) {
        return;
    }
    ld_union_add(work, difference, ld_clause_make(work, &plan));
}

static bool all_words(struct ld_schema_workspace *work, const struct ld_clause *listed,
                      const struct ld_clause *other, bool contained) {
    for (size_t i = 0; i < listed->words.count; i++) {
        if (contains(work, other, listed->words.items[i]) != contained) {
            return false;
        }
    }
    return true;
}

static bool disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                     const struct ld_clause *b) {
    if (leads(a, b) || leads(b, a)) {
        return leads(a, b) ? all_words(work, a, b, false) : all_words(work, b, a, false);
    }
    return !has_string(work, ld_term_and(work->pool, a->term, b->term),
                       a->min > b->min ? a->min : b->min, a->max < b->max ? a->max : b->max);
}

static bool covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                   const struct ld_clause *narrow_clause) {
    if (narrow_clause->words.count > 0) {
        return all_words(work, narrow_clause, wide, true);
    }
    return wide->words.count == 0 &&
           (wide->term == LD_TERM_ANYTHING || wide->term == narrow_clause->term);
}

const struct ld_algebra ld_string_algebra = {tidy, narrow, violate, disjoint, covers};
