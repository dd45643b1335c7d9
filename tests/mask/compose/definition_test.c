/* Random tags and reasoning over a tiny alphabet, against a backtracking statement of the rules.
 * X and Y are special tokens, each spelt by its letter. */
#include "base/array.h"
#include "tests/mask/fixture.h"

enum {
    MOST = 3,
    WORD_SIZE = 4,
    LONGEST_PIECE = 4,
    TEXT_SIZE = 128
};

/* Bits, so that readings can be joined with `|`. */
enum {
    DEAD = 0,
    ALIVE = 1,
    MATCH = 3
};

struct design {
    struct ld_constraint_source source;
    struct ld_tag tags[MOST];
    struct ld_bytes triggers[MOST];
    struct ld_bytes strings[MOST][MOST];
    uint8_t letters[32 * WORD_SIZE];
    size_t letter_count;
    size_t budget_spent_at; /* the size that the text had then */
};

static struct ld_bytes past(struct ld_bytes text, size_t count) {
    return (struct ld_bytes){text.data + count, text.size - count};
}

static bool starts_with(struct ld_bytes text, struct ld_bytes start) {
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

/* The longest start of the marker that the first `size` bytes of the text end with. */
static size_t overlap(struct ld_bytes text, size_t size, struct ld_bytes marker) {
    size_t count = size < marker.size ? size : marker.size;
    while (memcmp(text.data + size - count, marker.data, count) != 0) {
        count--;
    }
    return count;
}

static bool is_special(uint8_t letter) {
    return letter == 'X' || letter == 'Y';
}

typedef int reader(const struct design *design, struct ld_bytes text);

static int read_word(const struct design *design, struct ld_bytes text, struct ld_bytes word,
                     reader *rest) {
    if (starts_with(text, word)) {
        return rest(design, past(text, word.size));
    }
    return starts_with(word, text) ? ALIVE : DEAD;
}

static int read_until(const struct design *design, struct ld_bytes text, struct ld_bytes end,
                      reader *rest) {
    for (size_t size = 1; size <= text.size; size++) {
        size_t spelt = overlap(text, size, end);
        if (spelt == end.size) {
            return rest(design, past(text, size));
        }
        if (spelt == 0 && is_special(text.data[size - 1])) {
            return DEAD;
        }
    }
    return ALIVE;
}

static int read_free_text(const struct design *design, struct ld_bytes text);

static int read_after_tag(const struct design *design, struct ld_bytes text) {
    if (design->source.language.tags.stop_after_first) {
        return text.size == 0 ? MATCH : DEAD;
    }
    return read_free_text(design, text);
}

static int read_span(const struct design *design, const struct ld_tag *tag, struct ld_bytes text) {
    if (tag->content.kind == LD_LANGUAGE_ANY) {
        return read_until(design, text, tag->end, read_after_tag);
    }
    int result = DEAD;
    for (size_t i = 0; i < tag->content.string_count; i++) {
        struct ld_bytes string = tag->content.strings[i];
        result |= starts_with(text, string)
                      ? read_word(design, past(text, string.size), tag->end, read_after_tag)
                      : starts_with(string, text);
    }
    return result;
}

static int read_tag(const struct design *design, struct ld_bytes text, struct ld_bytes trigger) {
    int result = DEAD;
    for (size_t i = 0; i < design->source.language.tags.tag_count; i++) {
        const struct ld_tag *tag = &design->tags[i];
        if (starts_with(tag->begin, trigger)) {
            result |= starts_with(text, tag->begin)
                          ? read_span(design, tag, past(text, tag->begin.size))
                          : starts_with(tag->begin, text);
        }
    }
    return result;
}

static int read_free_text(const struct design *design, struct ld_bytes text) {
    for (size_t size = 1; size <= text.size; size++) {
        struct ld_bytes fired = {0};
        bool begun = false;
        for (size_t i = 0; i < design->source.language.tags.tag_count; i++) {
            struct ld_bytes trigger = design->triggers[i];
            size_t spelt = overlap(text, size, trigger);
            begun = begun || spelt > 0;
            fired = spelt == trigger.size && spelt > fired.size ? trigger : fired;
        }
        if (fired.size > 0) {
            return read_tag(design, past(text, size - fired.size), fired);
        }
        if (!begun && is_special(text.data[size - 1])) {
            return DEAD;
        }
    }
    return MATCH;
}

static int read_answer(const struct design *design, struct ld_bytes text) {
    return design->source.language.tags.at_least_one ? read_tag(design, text, ld_bytes_of(""))
                                                     : read_free_text(design, text);
}

static int read_thought(const struct design *design, struct ld_bytes text) {
    const struct ld_reasoning *reasoning = &design->source.reasoning;
    size_t spent = design->budget_spent_at;
    size_t room = spent > reasoning->begin.size ? spent - reasoning->begin.size : 0;
    if (room >= text.size || memmem(text.data, room, reasoning->end.data, reasoning->end.size)) {
        return read_until(design, text, reasoning->end, read_answer);
    }
    struct ld_bytes missing = past(reasoning->end, overlap(text, room, reasoning->end));
    return read_word(design, past(text, room), missing, read_answer);
}

static int read_output(const struct design *design, struct ld_bytes text) {
    const struct ld_reasoning *reasoning = &design->source.reasoning;
    return reasoning->end.size == 0 ? read_answer(design, text)
                                    : read_word(design, text, reasoning->begin, read_thought);
}

static struct ld_bytes random_word(struct design *design, uint64_t *seed, uint32_t shortest,
                                   const char *alphabet) {
    struct ld_bytes word = {design->letters + design->letter_count,
                            shortest + random_below(seed, WORD_SIZE - shortest)};
    for (size_t i = 0; i < word.size; i++) {
        uint32_t letter = random_below(seed, (uint32_t)strlen(alphabet));
        design->letters[design->letter_count++] = (uint8_t)alphabet[letter];
    }
    return word;
}

static void random_design(struct design *design, uint64_t *seed) {
    const char *alphabet = random_below(seed, 2) ? "abc" : "aabbcXY";
    *design = (struct design){.budget_spent_at = SIZE_MAX};
    size_t count = 1 + random_below(seed, MOST);
    bool has_triggers = random_below(seed, 2);
    for (size_t i = 0; i < count; i++) {
        struct ld_tag *tag = &design->tags[i];
        size_t string_count = random_below(seed, MOST + 1);
        for (size_t j = 0; j < string_count; j++) {
            design->strings[i][j] = random_word(design, seed, 0, "abc");
        }
        tag->content =
            (struct ld_language){string_count > 0 ? LD_LANGUAGE_CHOICE : LD_LANGUAGE_ANY,
                                 .strings = design->strings[i], .string_count = string_count};
        tag->end = random_word(design, seed, string_count == 0, alphabet);
        design->triggers[i] = tag->begin = random_word(design, seed, 1, alphabet);
        design->triggers[i].size -=
            has_triggers ? random_below(seed, (uint32_t)tag->begin.size) : 0;
    }
    struct ld_tags *tags = &design->source.language.tags;
    design->source.language.kind = LD_LANGUAGE_TAGS;
    *tags = (struct ld_tags){design->tags, count, design->triggers,
                             .trigger_count = has_triggers ? count : 0};
    tags->at_least_one = random_below(seed, 4) == 0;
    tags->stop_after_first = random_below(seed, 4) == 0;
    if (random_below(seed, 2)) {
        struct ld_reasoning *reasoning = &design->source.reasoning;
        reasoning->begin = random_word(design, seed, 0, alphabet);
        reasoning->end = random_word(design, seed, 1, alphabet);
        reasoning->has_budget = random_below(seed, 2);
        reasoning->budget = random_below(seed, 5);
    }
}

static void check_walk(const struct fixture *fixture, struct design *design, uint64_t *seed) {
    const struct ld_reasoning *reasoning = &design->source.reasoning;
    struct ld_matcher *matcher = fixture_matcher(fixture, &design->source);
    uint8_t text[TEXT_SIZE];
    size_t size = 0;
    for (uint32_t position = 0; position < 14; position++) {
        if (reasoning->has_budget && position == reasoning->budget) {
            design->budget_spent_at = size;
        }
        assert_int_equal(ld_matcher_is_match(matcher),
                         read_output(design, (struct ld_bytes){text, size}) == MATCH);
        assert_mask_is_exact(fixture, matcher);
        uint32_t allowed[128];
        uint32_t count = 0;
        for (uint32_t token = 1; token < ld_vocabulary_size(fixture->vocabulary); token++) {
            struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
            memcpy(text + size, piece.data, piece.size);
            bool alive = read_output(design, (struct ld_bytes){text, size + piece.size}) != DEAD;
            assert_int_equal(mask_has(mask_of(matcher), token), alive);
            allowed[count] = token;
            count += alive;
        }
        if (count == 0) {
            assert_true(ld_matcher_is_match(matcher));
            break;
        }
        /* Short tokens have the low ids, and reach more states. */
        uint32_t token =
            allowed[random_below(seed, count > 5 && random_below(seed, 3) ? 5 : count)];
        struct ld_bytes piece = ld_vocabulary_piece(fixture->vocabulary, token);
        memcpy(text + size, piece.data, piece.size);
        size += piece.size;
        assert_true(ld_matcher_accept(matcher, token, &(struct ld_error){0}));
    }
    ld_matcher_free(matcher);
}

static void masks_and_matches_follow_the_definition(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(tiny_vocabulary(LONGEST_PIECE), NULL);
    size_t compiled = 0;
    for (uint64_t seed = 0, round = 0; round < 400; round++) {
        struct design design;
        random_design(&design, &seed);
        struct ld_error error;
        struct ld_constraint *constraint =
            ld_compile(fixture.compiler, fixture.vocabulary, &design.source, NULL, &error);
        if (constraint == NULL) {
            assert_non_null(strstr(error.message, "could never open"));
            continue;
        }
        check_walk(&fixture, &design, &seed);
        ld_constraint_release(constraint);
        compiled++;
    }
    assert_true(compiled > 200);
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_and_matches_follow_the_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
