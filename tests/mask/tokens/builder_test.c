/* Each quick way to a mask, against a walk of every token. */
#include "base/bitset.h"
#include "mask/language.h"
#include "mask/tokens/assembly.h"
#include "tests/mask/fixture.h"

struct bench {
    struct ld_cache cache;
    struct ld_index *index;
    struct ld_meter meter;
};

/* A regex with another way of adding its tokens. */
struct subject {
    struct ld_recogniser recogniser;
    struct ld_recogniser *regex;
    const void *context;
};

static int open_bench(void **state) {
    static struct bench bench = {
        .meter = {.job = "the test", .work_limit = UINT64_MAX, .memory_limit = SIZE_MAX}};
    struct ld_vocabulary *vocabulary = sample_vocabulary();
    ld_cache_init(&bench.cache, 1 << 20);
    bench.index = ld_index_get(&bench.cache, vocabulary, NULL, &(struct ld_error){0});
    ld_vocabulary_release(vocabulary);
    *state = &bench;
    return bench.index == NULL;
}

static int close_bench(void **state) {
    struct bench *bench = *state;
    ld_entry_release(&bench->index->entry);
    ld_cache_clear(&bench->cache);
    return 0;
}

static struct ld_recogniser *regex_of(struct bench *bench, const char *pattern) {
    struct ld_language language = source_of(LD_LANGUAGE_REGEX, pattern).language;
    struct ld_recogniser *regex = ld_language_compile(&language, NULL, &bench->meter);
    assert_non_null(regex);
    return regex;
}

static void assert_adds_exactly(struct bench *bench, const char *pattern, ld_mask_filler *add,
                                const void *context) {
    struct ld_recogniser *regex = regex_of(bench, pattern);
    struct ld_recogniser_type type = {.add_tokens = add};
    struct subject subject = {{&type, &bench->meter, regex->start}, regex, context};
    struct ld_token_set *set = ld_mask_build(bench->index, &subject.recogniser, regex->start);
    assert_non_null(set);
    struct ld_mask mask = {set->is_list ? NULL : set->words, set->words, set->count};
    uint32_t count = 0;
    for (uint32_t token = 0; token < bench->index->size; token++) {
        struct ld_bytes piece = ld_index_piece(bench->index, token);
        bool allowed = bench->index->roles[token] == LD_ROLE_TEXT &&
                       ld_recogniser_read(regex, regex->start, piece) != LD_DEAD;
        if (mask_has(mask, token) != allowed) {
            fail_msg("%s is wrong about %s", pattern, ld_quote(piece).text);
        }
        count += allowed;
    }
    assert_int_equal(set->count, count);
    ld_entry_release(&set->entry);
    ld_recogniser_free(regex);
}

static void add_as_regex(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_mask_builder *builder) {
    ld_mask_add_state(((struct subject *)recogniser)->regex, state, builder);
}

static void a_run_is_counted_in_characters(void **state) {
    static const char *const patterns[] = {
        "[^\"\\\\\\x00-\\x1F]*\"[,}].*",
        "([^\"\\\\\\x00-\\x1F]|\\\\n){0,2}\":",
        "[^\"\\\\\\x00-\\x1F]{1}",
        "\"",
        "[a-z]{0,3}\xC3\xA9",
        "[a-z]{19}",
        "[a-z]{20}",
    };
    for (size_t i = 0; i < LD_COUNT_OF(patterns); i++) {
        assert_adds_exactly(*state, patterns[i], add_as_regex, NULL);
    }
}

static void add_lexeme(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    const struct subject *subject = (struct subject *)recogniser;
    struct ld_recogniser *lexeme = *(struct ld_recogniser *const *)subject->context;
    struct ld_key key = ld_key_of("lexeme", sizeof "lexeme");
    ld_mask_add_shared(builder, key, lexeme, lexeme->start, ld_mask_walk_all);
    ld_mask_walk(builder, ld_mask_leavers(builder, key, lexeme, lexeme->start, '"'), subject->regex,
                 state);
}

static void a_lexeme_is_shared_by_what_follows_it(void **state) {
    struct ld_recogniser *lexeme = regex_of(*state, "[^\"]*\"");
    assert_adds_exactly(*state, "[^\"]*\": ?\".*", add_lexeme, &lexeme);
    assert_adds_exactly(*state, "[^\"]*\"[\\]}]+", add_lexeme, &lexeme);
    assert_adds_exactly(*state, "[^\"]*\"", add_lexeme, &lexeme);
    ld_recogniser_free(lexeme);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_is_counted_in_characters),
        cmocka_unit_test(a_lexeme_is_shared_by_what_follows_it),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
