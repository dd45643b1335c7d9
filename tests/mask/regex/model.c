#include "tests/mask/regex/model.h"

#include <stdio.h>

#include "tests/mask/fixture.h"

#define ENDLESS 1000

enum anchor {
    TEXT_START,
    TEXT_END,
    LINE_START,
    LINE_END,
    BOUNDARY,
    NO_BOUNDARY,
    ANCHOR_COUNT,
};

enum {
    WORD_LETTERS = 1 | 2,
    NEWLINE = 4,
};

const char *const model_alphabet[MODEL_LETTERS] = {"a", "b", "\n", "é"};

__attribute__((format(printf, 2, 3))) static void print(struct model *model, const char *format,
                                                        ...) {
    size_t size = strlen(model->pattern);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->pattern + size, sizeof model->pattern - size, format, arguments);
    va_end(arguments);
}

static unsigned generate_set(struct model *model, uint64_t *seed) {
    if (random_below(seed, 2) == 0) {
        unsigned letter = random_below(seed, MODEL_LETTERS);
        print(model, "%s", model_alphabet[letter]);
        return 1U << letter;
    }
    unsigned letters = 1 + random_below(seed, (1 << MODEL_LETTERS) - 1);
    print(model, "[");
    for (unsigned letter = 0; letter < MODEL_LETTERS; letter++) {
        print(model, "%s", letters >> letter & 1 ? model_alphabet[letter] : "");
    }
    print(model, "]");
    return letters;
}

static const struct model_node *generate(struct model *model, uint64_t *seed, unsigned depth,
                                         bool with_assertions) {
    static const char *const anchors[] = {"^", "$", "(?m:^)", "(?m:$)", "\\b", "\\B"};
    static const unsigned spans[] = {0, 1, 1, 2, 5, ENDLESS, ENDLESS};
    struct model_node *node = &model->nodes[model->count++];
    unsigned roll = depth == 0 ? 0 : random_below(seed, with_assertions ? 14 : 10);
    *node = (struct model_node){.negated = random_below(seed, 2)};
    if (roll < 1) {
        node->value = generate_set(model, seed);
    } else if (roll < 7) {
        node->kind = roll < 5 ? MODEL_SEQUENCE : MODEL_CHOICE;
        print(model, "%s", roll < 5 ? "" : "(");
        node->left = generate(model, seed, depth - 1, with_assertions);
        print(model, "%s", roll < 5 ? "" : "|");
        node->right = generate(model, seed, depth - 1, with_assertions);
        print(model, "%s", roll < 5 ? "" : ")");
    } else if (roll < 10) {
        node->kind = MODEL_REPEAT;
        node->min = random_below(seed, 6) / 2 * random_below(seed, 2);
        node->max = node->min + spans[random_below(seed, sizeof spans / sizeof *spans)];
        print(model, "(?:");
        node->left = generate(model, seed, depth - 1, with_assertions);
        print(model, node->max >= ENDLESS ? "){%u,}" : "){%u,%u}", node->min, node->max);
    } else if (roll < 12) {
        node->kind = MODEL_ANCHOR;
        node->value = random_below(seed, ANCHOR_COUNT);
        print(model, "%s", anchors[node->value]);
    } else if (roll < 13) {
        node->kind = MODEL_AHEAD;
        print(model, node->negated ? "(?!" : "(?=");
        node->left = generate(model, seed, depth - 1, with_assertions);
        print(model, ")");
    } else {
        node->kind = MODEL_BEHIND;
        print(model, node->negated ? "(?<!" : "(?<=");
        node->value = generate_set(model, seed);
        print(model, ")");
    }
    return node;
}

void model_generate(struct model *model, uint64_t *seed, bool with_assertions) {
    model->count = 0;
    model->pattern[0] = '\0';
    generate(model, seed, 2 + random_below(seed, 3), with_assertions);
}

/* The letter at a place as a bit, or 0 off either end. */
static unsigned letter_at(const struct model_text *text, size_t at) {
    return at < text->length ? 1U << text->letters[at] : 0;
}

static bool anchor_holds(enum anchor anchor, unsigned before, unsigned after) {
    switch (anchor) {
    case TEXT_START:
        return before == 0;
    case TEXT_END:
        return after == 0;
    case LINE_START:
        return before == 0 || before == NEWLINE;
    case LINE_END:
        return after == 0 || after == NEWLINE;
    default:
        return (!(before & WORD_LETTERS) != !(after & WORD_LETTERS)) == (anchor == BOUNDARY);
    }
}

static uint32_t ends_of(const struct model_node *node, const struct model_text *text,
                        uint32_t starts);

static bool holds(const struct model_node *node, const struct model_text *text, size_t at) {
    switch (node->kind) {
    case MODEL_SET:
        return node->value & letter_at(text, at);
    case MODEL_ANCHOR:
        return anchor_holds(node->value, letter_at(text, at - 1), letter_at(text, at));
    case MODEL_AHEAD:
        return (ends_of(node->left, text, 1U << at) != 0) != node->negated;
    default:
        return ((node->value & letter_at(text, at - 1)) != 0) != node->negated;
    }
}

/* The places where a match can end, given those where it can start. Both are bitsets. */
static uint32_t ends_of(const struct model_node *node, const struct model_text *text,
                        uint32_t starts) {
    uint32_t ends = 0;
    switch (node->kind) {
    case MODEL_SEQUENCE:
        return ends_of(node->right, text, ends_of(node->left, text, starts));
    case MODEL_CHOICE:
        return ends_of(node->left, text, starts) | ends_of(node->right, text, starts);
    case MODEL_REPEAT:
        for (unsigned turns = 0; turns <= node->max && (starts & ~ends) != 0; turns++) {
            ends |= turns >= node->min ? starts : 0;
            starts = ends_of(node->left, text, starts);
        }
        return ends;
    default:
        for (size_t at = 0; at <= text->length; at++) {
            if (starts >> at & 1 && holds(node, text, at)) {
                ends |= 1U << (at + (node->kind == MODEL_SET));
            }
        }
        return ends;
    }
}

bool model_matches(const struct model *model, const struct model_text *text, bool anywhere) {
    return anywhere ? ends_of(model->nodes, text, (2U << text->length) - 1) != 0
                    : ends_of(model->nodes, text, 1) >> text->length & 1;
}
