/* Parts of a format that no automaton of a useful size can follow, such as Punycode.
 *
 * A capture keeps the ASCII text that it has read, and code says what may follow that text. So it
 * has a state for each text, which is affordable along an output but not for every token. Masks and
 * searches go by two terms without the text, between which the true one lies:
 *
 * - The narrow one has what may follow the text as it stands, and a regular part that runs beside
 *   the capture. After  xn--bcher-k  it takes the token "va", since it can pad most texts to a
 *   valid label. That takes four more characters.
 * - The wide one takes any text.
 *
 * Only where the two disagree, as under a maximum length that leaves no room to pad, is the text
 * itself looked at (completion.h). */
#pragma once

#include "mask/regex/node.h"

enum {
    LD_LONGEST_CAPTURE = 256
};

struct ld_capture_type {
    uint8_t opening;        /* the character before the text */
    const char *characters; /* of the text */
    uint32_t longest;       /* at most LD_LONGEST_CAPTURE */
    /* What may follow the text, or LD_TERM_EMPTY. */
    ld_term (*follow)(struct ld_pool *pool, struct ld_bytes text);
    /* All that one token could match of that, whatever the text: LD_TERM_EMPTY, LD_TERM_EPSILON or
     * LD_TERM_ANYTHING. */
    ld_term may_follow;
    /* Optional, for a capture that ends with its text and is never followed by one of its own
     * characters. It matches all that leaves the text valid when added to it, and perhaps more.
     * Without it, no completion is searched for. */
    ld_term (*outline)(struct ld_pool *pool, struct ld_bytes text);
};

/* The opening character, and then `regular` or a text with what follows that. `regular` is plain,
 * and has every length and character that the others have. */
ld_term ld_term_capture(struct ld_pool *pool, const struct ld_capture_type *type, ld_term regular);

/* The same, where the text starts with `context`, which is not read. */
ld_term ld_term_capture_after(struct ld_pool *pool, const struct ld_capture_type *type,
                              ld_term regular, struct ld_bytes context);

/* The derivative of either kind of node, by a character that may start it. */
ld_term ld_capture_derive(struct ld_pool *pool, const struct ld_term_node *node, uint8_t character);

/* One of the characters of a text. */
ld_term ld_capture_character(struct ld_pool *pool, const struct ld_capture_type *type);

/* For LD_KIND_CAPTURE: the opening character and the regular part. */
ld_term ld_capture_regular_part(struct ld_pool *pool, const struct ld_term_node *node);
/* For either kind: all that it might match, whatever the text. */
ld_term ld_capture_widest(struct ld_pool *pool, const struct ld_term_node *node);

/* Says what stands for a node of LD_KIND_CAPTURED, which may lie under a complement. */
typedef ld_term ld_captured_replacer(struct ld_pool *pool, const struct ld_term_node *node,
                                     bool is_negated, void *context);

ld_term ld_replace_captured(struct ld_pool *pool, ld_term term, ld_captured_replacer *replace,
                            void *context);
