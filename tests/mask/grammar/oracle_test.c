/* Random grammars over a and b, against their languages worked out from the definition: the least
 * sets of short texts that satisfy the rules. */
#include <stdio.h>
#include <stdlib.h>

#include "mask/grammar/recogniser.h"
#include "tests/mask/fixture.h"

enum {
    LONGEST = 7,
    /* A text is a 1 followed by a bit for each letter, so 1 is the empty text. */
    TEXTS = 2 << LONGEST,
    MOST_RULES = 4,
    GRAMMARS = 1500,
};

struct language {
    bool matches[TEXTS];
    bool starts[TEXTS]; /* of a match, however long */
};

/* An expression is drawn anew from its seed whenever it is needed. */
struct drawing {
    uint64_t seed;
    uint32_t rule_count;
    struct language rules[MOST_RULES];
    FILE *out; /* may be NULL */
};

static const char *const names[MOST_RULES] = {"root", "x", "y", "z"};

static unsigned length_of(unsigned text) {
    return 31 - (unsigned)__builtin_clz(text);
}

static struct language literal(unsigned text) {
    struct language language = {0};
    language.matches[text] = true;
    for (; text > 0; text /= 2) {
        language.starts[text] = true;
    }
    return language;
}

static struct language either(struct language a, const struct language *b) {
    for (unsigned text = 1; text < TEXTS; text++) {
        a.matches[text] |= b->matches[text];
        a.starts[text] |= b->starts[text];
    }
    return a;
}

static struct language followed(const struct language *a, const struct language *b) {
    struct language both = {0};
    for (unsigned head = 1; head < TEXTS; head++) {
        both.starts[head] |= a->starts[head] && b->starts[1];
        for (unsigned length = 0; a->matches[head] && head << length < TEXTS; length++) {
            for (unsigned tail = 0; tail < 1u << length; tail++) {
                both.matches[head << length | tail] |= b->matches[1 << length | tail];
                both.starts[head << length | tail] |= b->starts[1 << length | tail];
            }
        }
    }
    return both;
}

static struct language repeated(const struct language *part, unsigned min, unsigned max) {
    struct language all = {0};
    struct language power = literal(1);
    for (unsigned count = 0; count <= max; count++) {
        all = count >= min ? either(all, &power) : all;
        power = followed(&power, part);
    }
    return all;
}

static void print(struct drawing *drawing, const char *text) {
    if (drawing->out != NULL) {
        fprintf(drawing->out, "%s ", text);
    }
}

static struct language draw_atom(struct drawing *drawing) {
    static const struct {
        const char *syntax;
        unsigned text;
    } literals[] = {{"\"a\"", 2}, {"[a]", 2},    {"\"b\"", 3},   {"[b]", 3},
                    {"\"\"", 1},  {"\"ab\"", 5}, {"\"baa\"", 12}};
    if (random_below(&drawing->seed, 5) < 2) {
        uint32_t rule = random_below(&drawing->seed, drawing->rule_count);
        print(drawing, names[rule]);
        return drawing->rules[rule];
    }
    if (random_below(&drawing->seed, 30) == 0) {
        print(drawing, "[]");
        return (struct language){0};
    }
    uint32_t choice = random_below(&drawing->seed, sizeof literals / sizeof *literals);
    print(drawing, literals[choice].syntax);
    return literal(literals[choice].text);
}

static struct language draw(struct drawing *drawing, unsigned depth) {
    enum {
        MANY = LONGEST + 2
    };
    static const struct {
        const char *syntax;
        unsigned min, max;
    } repeats[] = {{"*", 0, MANY},  {"*", 0, MANY}, {"+", 1, MANY},  {"?", 0, 1},
                   {"?", 0, 1},     {"{2}", 2, 2},  {"{1,3}", 1, 3}, {"{2,}", 2, MANY},
                   {"{0,9}", 0, 9}, {"{4,5}", 4, 5}};
    uint32_t kind = depth == 0 ? 0 : random_below(&drawing->seed, 8);
    if (kind < 2) {
        return draw_atom(drawing);
    }
    print(drawing, "(");
    struct language first = draw(drawing, depth - 1);
    if (kind == 2) {
        uint32_t choice = random_below(&drawing->seed, sizeof repeats / sizeof *repeats);
        print(drawing, ")");
        print(drawing, repeats[choice].syntax);
        return repeated(&first, repeats[choice].min, repeats[choice].max);
    }
    print(drawing, kind < 5 ? "|" : "");
    struct language second = draw(drawing, depth - 1);
    print(drawing, ")");
    return kind < 5 ? either(first, &second) : followed(&first, &second);
}

/* True if some rule's language grew. */
static bool draw_rules(struct drawing *drawing, uint64_t seed) {
    bool grew = false;
    drawing->seed = seed;
    drawing->rule_count = 1 + random_below(&drawing->seed, MOST_RULES);
    for (uint32_t rule = 0; rule < drawing->rule_count && rule < MOST_RULES; rule++) {
        print(drawing, names[rule]);
        print(drawing, "::=");
        struct language body = draw(drawing, 3);
        print(drawing, "|");
        struct language other = draw(drawing, 1);
        body = either(body, &other);
        grew |= memcmp(&body, &drawing->rules[rule], sizeof body) != 0;
        drawing->rules[rule] = body;
    }
    return grew;
}

/* The caller frees the text. */
static char *draw_grammar(uint64_t seed, struct language *root) {
    struct drawing drawing = {0};
    while (draw_rules(&drawing, seed)) {
    }
    *root = drawing.rules[0];
    char *text;
    size_t size;
    drawing.out = open_memstream(&text, &size);
    assert_non_null(drawing.out);
    draw_rules(&drawing, seed);
    fclose(drawing.out);
    return text;
}

static void compare(struct ld_recogniser *grammar, ld_state state, unsigned text,
                    const struct language *root, const char *source) {
    bool is_match = state != LD_DEAD && grammar->type->is_match(grammar, state);
    if ((state != LD_DEAD) != root->starts[text] || is_match != root->matches[text]) {
        fail_msg("wrong on text %u of %s", text, source);
    }
    for (unsigned bit = 0; bit < 2 && state != LD_DEAD && length_of(text) < LONGEST; bit++) {
        compare(grammar, grammar->type->step(grammar, state, (uint8_t)('a' + bit)), text * 2 + bit,
                root, source);
    }
}

static void every_short_text_is_judged_as_the_definition_says(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= GRAMMARS; seed++) {
        struct language root;
        char *text = draw_grammar(seed, &root);
        struct ld_meter meter = {"testing", .work_limit = UINT64_MAX, .memory_limit = SIZE_MAX};
        struct ld_recogniser *grammar =
            ld_grammar_recogniser_new(ld_gbnf_parse, ld_bytes_of(text), NULL, &meter);
        compare(grammar, grammar == NULL ? LD_DEAD : grammar->start, 1, &root, text);
        assert_int_equal(meter.error.code, root.starts[1] ? LD_OK : LD_INVALID_ARGUMENT);
        ld_recogniser_free(grammar);
        free(text);
    }
}

/* Both letters, and most other texts of up to five. */
static struct ld_vocabulary *short_texts(void) {
    char storage[64][6] = {{0}};
    const char *pieces[64] = {0};
    size_t count = 0;
    for (unsigned text = 2; text < 64; text += 1 + (text % 5 == 0)) {
        for (unsigned i = 0; i < length_of(text); i++) {
            storage[count][i] = (char)('a' + (text >> i & 1));
        }
        pieces[count] = storage[count];
        count++;
    }
    return vocabulary_of(pieces);
}

static void masks_equal_trying_each_token(void **state) {
    (void)state;
    struct fixture fixture = fixture_open(short_texts(), NULL);
    for (uint64_t seed = 1; seed <= GRAMMARS / 5; seed++) {
        struct language root;
        char *text = draw_grammar(seed, &root);
        struct ld_constraint_source source = source_of(LD_LANGUAGE_GRAMMAR, text);
        if (root.starts[1]) {
            fixture_wander(&fixture, &source, seed, 4);
        }
        free(text);
    }
    fixture_close(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_short_text_is_judged_as_the_definition_says),
        cmocka_unit_test(masks_equal_trying_each_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
