/* Random patterns over a tiny alphabet, with a slow and obvious matcher that shares no code with
 * mask/regex. A text is an array of indexes into the alphabet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MODEL_LETTERS 4
#define MODEL_MAX_LENGTH 30

/* Two word characters, a newline, and a character of two bytes that is not a word character. */
extern const char *const model_alphabet[MODEL_LETTERS];

struct model_node {
    enum {
        MODEL_SET,
        MODEL_SEQUENCE,
        MODEL_CHOICE,
        MODEL_REPEAT,
        MODEL_ANCHOR,
        MODEL_AHEAD,
        MODEL_BEHIND,
    } kind;
    unsigned value; /* a bitset of letters, or which anchor */
    bool negated;
    unsigned min;
    unsigned max;
    const struct model_node *left;
    const struct model_node *right;
};

struct model {
    struct model_node nodes[64]; /* the root is first */
    size_t count;
    char pattern[2048];
};

struct model_text {
    uint8_t letters[MODEL_MAX_LENGTH];
    size_t length;
};

void model_generate(struct model *model, uint64_t *seed, bool with_assertions);
bool model_matches(const struct model *model, const struct model_text *text, bool anywhere);
