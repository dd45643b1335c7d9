/* Random grammars with every kind of terminal: masks equal brute force, and no walk is stuck. */
#include "base/array.h"
#include "mask/grammar/recogniser.h"
#include "mask/lark/lark.h"
#include "tests/mask/fixture.h"

enum {
    RULES = 3,
    /* The first of `atoms` need no vocabulary, and leave only `alphabet` to be written. */
    SMALL_ATOMS = 10,
};

static const char alphabet[] = "ab1#; \n";
static const char *const atoms[] = {
    "\"a\"",
    "\"ab\"",
    "\";\"",
    "\"\\n\"",
    "\" \"",
    "/[ab]+/",
    "/[ab1]*/",
    "/1+/",
    "/a[^;]*/",
    "/;|1/",
    "lazy",
    "counted",
    "/\\w+/",
    "/.+/",
    "\"\\\"\"",
    "<|call|>",
    "<[97-99]>",
    "<[^97]>",
    "</s>",
    "%json {\"type\": \"string\"}",
    "%json {\"type\": \"number\"}",
    "%json {\"maxItems\": 1}",
    "%lark {start: \"a\" \"b\"?\n%ignore \"1\"}",
};
static const char *const ignored[] = {
    "",
    "%ignore \" \"",
    "%ignore /[ \\n]+/",
    "%ignore /#.*/",
    "%ignore /#.*/\n%ignore /[ \\n]/",
    "%ignore /#.*/ | \" \"",
    "%ignore /#.*/ | \"\\n\"\n%llguidance {\"ignore_once\": true}",
};

static void append(ld_buffer *text, const char *more) {
    assert_true(LD_ARRAY_APPEND(text, more, strlen(more)));
}

/* A rule's first alternative has only terminals, so every rule has a match. */
static char *random_grammar(uint64_t *seed, uint32_t atom_count) {
    static const char *const names[RULES] = {"start", "x", "y"};
    static const char *const repeats[] = {" ", " ", " ", " ", "? ", "* ", "+ ", "~2 "};
    ld_buffer text = {0};
    for (size_t rule = 0; rule < RULES; rule++) {
        append(&text, names[rule]);
        for (int alternative = 0; alternative < 2; alternative++) {
            append(&text, alternative == 0 ? ": " : "| ");
            for (uint32_t parts = 1 + random_below(seed, 3); parts > 0; parts--) {
                bool is_rule = alternative > 0 && random_below(seed, 2) == 0;
                append(&text, is_rule ? names[random_below(seed, RULES)]
                                      : atoms[random_below(seed, atom_count)]);
                append(&text, repeats[random_below(seed, LD_COUNT_OF(repeats))]);
            }
        }
        append(&text, "\n");
    }
    append(&text, "lazy[lazy]: /[^;]*(a|\")[b,]/\ncounted[max_tokens=2]: /[a-z]+/\n");
    append(&text, ignored[random_below(seed, LD_COUNT_OF(ignored))]);
    assert_true(LD_ARRAY_PUSH(&text, 0));
    return (char *)text.items;
}

static void masks_are_exact(void **state) {
    for (uint64_t round = 0; round < 120; round++) {
        uint64_t seed = round;
        char *text = random_grammar(&seed, LD_COUNT_OF(atoms));
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, text);
        source.language.is_lark = true;
        fixture_wander(*state, &source, seed, 10);
        free(text);
    }
}

enum verdict {
    FINISHES,
    IS_STUCK,
    IS_TOO_FAR,
};

/* A breadth-first search. */
static enum verdict search_for_match(struct ld_recogniser *grammar, ld_state from) {
    static ld_state queue[1 << 11];
    size_t count = 0;
    queue[count++] = from;
    for (size_t i = 0; i < count; i++) {
        if (grammar->type->is_match(grammar, queue[i])) {
            return FINISHES;
        }
        for (const char *byte = alphabet; *byte != '\0' && count < LD_COUNT_OF(queue); byte++) {
            ld_state next = grammar->type->step(grammar, queue[i], (uint8_t)*byte);
            size_t known = 0;
            while (known < count && queue[known] != next) {
                known++;
            }
            queue[count] = next;
            count += next != LD_DEAD && known == count;
        }
    }
    return count < LD_COUNT_OF(queue) ? IS_STUCK : IS_TOO_FAR;
}

static void every_start_of_a_text_can_be_finished(void **state) {
    (void)state;
    unsigned verdicts[3] = {0};
    for (uint64_t round = 0; round < 600; round++) {
        uint64_t seed = round;
        char *text = random_grammar(&seed, SMALL_ATOMS);
        struct ld_meter meter = {"testing", .work_limit = UINT64_MAX, .memory_limit = SIZE_MAX};
        struct ld_recogniser *grammar =
            ld_grammar_recogniser_new(ld_lark_parse, ld_bytes_of(text), NULL, &meter);
        assert_non_null(grammar);
        ld_state at = grammar->start;
        char written[25] = {0};
        for (size_t tries = 1; tries < sizeof written; tries++) {
            uint8_t byte = (uint8_t)alphabet[random_below(&seed, sizeof alphabet - 1)];
            ld_state next = grammar->type->step(grammar, at, byte);
            if (next == LD_DEAD) {
                continue;
            }
            at = next;
            written[strlen(written)] = (char)byte;
            verdicts[search_for_match(grammar, at)]++;
            if (verdicts[IS_STUCK] > 0) {
                fail_msg("%s is a dead end in\n%s", ld_quote(ld_bytes_of(written)).text, text);
            }
        }
        ld_recogniser_free(grammar);
        free(text);
    }
    assert_true(verdicts[IS_TOO_FAR] * 10 < verdicts[FINISHES]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_exact),
        cmocka_unit_test(every_start_of_a_text_can_be_finished),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
