/* Tries a constraint on a text, without a vocabulary, and says where the two part. */
#pragma once

#include "base/utf8.h"
#include "mask/compiler.h"

enum ld_text_verdict {
    LD_MATCH,
    LD_INCOMPLETE, /* the text is the start of a match */
    LD_MISMATCH,
};

struct ld_explanation {
    enum ld_text_verdict verdict;
    /* The rest is set when the text is no match. */
    size_t offset; /* in bytes, of the first character that no match has; or the text's size */
    struct ld_place place;
    struct ld_quoted found; /* that character; empty for LD_INCOMPLETE */
    /* What could come there, such as: "0" to "9", "null" or the end of the text */
    char expected[LD_MESSAGE_SIZE];
};

/* With a NULL text, only checks that the constraint is supported, and leaves `explanation` alone.
 * Fails as ld_compile does. Tags are read as text, and a budget of tokens does not apply. */
bool ld_explain(const struct ld_constraint_source *source, const struct ld_bytes *text,
                const struct ld_constraint_limits *limits, struct ld_explanation *explanation,
                struct ld_error *error);
