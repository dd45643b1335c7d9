/* Random patterns against the model, on every short text. */
#include "base/utf8.h"
#include "mask/regex/node.h"
#include "tests/mask/fixture.h"
#include "tests/mask/regex/model.h"
#include "tests/mask/regex/terms.h"

#define DEPTH 5
#define PATTERNS 500

/* The texts that match `kept` and do not match `removed`. */
struct trial {
    struct ld_pool *pool;
    struct model kept;
    struct model removed;
    bool removes;
    bool anywhere;
    ld_term term;
    uint64_t matches[DEPTH + 1]; /* by length */
};

static void expect(const struct trial *trial, bool condition, const char *what) {
    if (!condition) {
        fail_msg("%s: %s less %s, %s", what, ld_quote(ld_bytes_of(trial->kept.pattern)).text,
                 trial->removes ? ld_quote(ld_bytes_of(trial->removed.pattern)).text : "nothing",
                 trial->anywhere ? "anywhere" : "whole");
    }
}

static bool should_match(const struct trial *trial, const struct model_text *text) {
    return model_matches(&trial->kept, text, trial->anywhere) &&
           !(trial->removes && model_matches(&trial->removed, text, trial->anywhere));
}

/* Steps both by bytes and by character. */
static ld_term step(const struct trial *trial, ld_term state, uint8_t letter) {
    struct ld_bytes bytes = ld_bytes_of(model_alphabet[letter]);
    uint32_t character = ld_utf8_decode(bytes.data, bytes.size).character;
    ld_term next = state;
    for (size_t i = 0; i < bytes.size; i++) {
        next = ld_term_step_byte(trial->pool, next, bytes.data[i]);
    }
    expect(trial, next == ld_term_step_uncached(trial->pool, state, character), "steps differ");
    return next;
}

/* Shows that a state is no dead end, by reaching a text that the model matches. */
static void complete(const struct trial *trial, ld_term state, struct model_text text) {
    uint32_t left = 0;
    while (!ld_term_has_length(trial->pool, state, left, left)) {
        expect(trial, ++left < 1000, "a dead end");
    }
    if (text.length + left > MODEL_MAX_LENGTH) {
        return;
    }
    while (left-- > 0) {
        uint8_t letter = 0;
        while (!ld_term_has_length(trial->pool, step(trial, state, letter), left, left)) {
            expect(trial, ++letter < MODEL_LETTERS, "a length that no step keeps");
        }
        state = step(trial, state, letter);
        text.letters[text.length++] = letter;
    }
    expect(trial, should_match(trial, &text), "a completion that does not match");
}

/* `near` has taken the same steps from the term cut down to DEPTH characters. */
static void explore(struct trial *trial, ld_term state, ld_term near, struct model_text text) {
    bool matches = should_match(trial, &text);
    expect(trial, ld_term_is_nullable(trial->pool, state) == matches, "disagreement");
    expect(trial, ld_term_is_nullable(trial->pool, near) == matches, "the near term disagrees");
    trial->matches[text.length] += matches;
    if (text.length == 3 && !ld_term_is_empty(trial->pool, state)) {
        complete(trial, state, text);
    }
    if (text.length++ == DEPTH) {
        return;
    }
    for (uint8_t letter = 0; letter < MODEL_LETTERS; letter++) {
        text.letters[text.length - 1] = letter;
        ld_term next = step(trial, state, letter);
        ld_term next_near = step(trial, near, letter);
        expect(trial, (next == LD_TERM_EMPTY) == (next_near == LD_TERM_EMPTY), "near is not exact");
        expect(trial, (next == LD_TERM_EMPTY) == ld_term_is_empty(trial->pool, next), "not pruned");
        explore(trial, next, next_near, text);
    }
}

static void check_lengths(const struct trial *trial) {
    for (uint32_t min = 0; min <= DEPTH; min++) {
        uint64_t count = 0;
        for (uint32_t max = min; max <= DEPTH; max++) {
            count += trial->matches[max];
            expect(trial, ld_term_has_length(trial->pool, trial->term, min, max) == (count > 0),
                   "wrong lengths");
        }
        ld_term lengths = ld_term_repeat(trial->pool, LD_TERM_ANY_CHARACTER, min, DEPTH);
        ld_term cut = ld_term_and(trial->pool, trial->term, lengths);
        expect(trial, ld_term_count(trial->pool, cut, UINT64_MAX) == count, "wrong count");
    }
}

static void run_trials(uint64_t seed, bool with_assertions, bool anywhere, bool removes) {
    enum ld_regex_mode mode = anywhere ? LD_REGEX_SEARCH : LD_REGEX_WHOLE;
    for (int i = 0; i < PATTERNS; i++) {
        struct trial trial = {pool_open(), .removes = removes, .anywhere = anywhere};
        struct ld_pool *pool = trial.pool;
        model_generate(&trial.kept, &seed, with_assertions);
        model_generate(&trial.removed, &seed, with_assertions);
        trial.term = term_in_mode(pool, trial.kept.pattern, mode);
        if (anywhere) {
            trial.term = ld_term_and(pool, trial.term, term_of(pool, "[ab\\né]*"));
        }
        if (removes) {
            ld_term removed = term_in_mode(pool, trial.removed.pattern, mode);
            trial.term = ld_term_and(pool, trial.term, ld_term_not(pool, removed));
        }
        explore(&trial, trial.term, ld_term_within(pool, trial.term, DEPTH),
                (struct model_text){0});
        check_lengths(&trial);
        pool_close(pool);
    }
}

static void plain_patterns_agree(void **state) {
    (void)state;
    run_trials(1, false, false, false);
}

static void assertions_agree(void **state) {
    (void)state;
    run_trials(2, true, false, false);
}

static void searches_agree(void **state) {
    (void)state;
    run_trials(3, true, true, false);
}

static void differences_agree(void **state) {
    (void)state;
    run_trials(4, false, false, true);
    run_trials(5, true, true, true);
}

static void edges_past_ascii_agree_with_single_derivatives(void **state) {
    static const char *const patterns[] = {
        "\\p{Lu}a|\\p{L}b|\\p{Greek}c|[^\\p{Ll}\\p{N}]d",
        "(?!\\p{Lu}x)(?=\\P{Han})\\p{L}.",
        "(?:éa|ñb|中c|\\p{Ll}d)e",
    };
    struct ld_pool *pool = *state;
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        ld_term term = term_of(pool, patterns[i]);
        struct ld_edges edges = ld_derive_all(pool, term);
        const struct ld_edge *edge = edges.items;
        for (uint32_t character = LD_FIRST_WIDE; character < LD_FIRST_SURROGATE; character++) {
            while (edge < edges.items + edges.count - 1 && edge->last < character) {
                edge++;
            }
            bool is_on_edge = edge->first <= character && character <= edge->last;
            assert_int_equal(is_on_edge ? edge->next : LD_TERM_EMPTY,
                             ld_derive(pool, term, character, &(struct ld_alike){0}));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_patterns_agree),
        cmocka_unit_test(assertions_agree),
        cmocka_unit_test(searches_agree),
        cmocka_unit_test(differences_agree),
        POOL_TEST(edges_past_ascii_agree_with_single_derivatives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
