/* Parts of a format that no automaton of a useful size can follow, such as Punycode.
 *
 * A capture keeps the ASCII text that it has read, and code says what may follow that text. So it
 * has a state for each text, which is affordable along an output but not in a search or a mask.
 * Those see the term with its text forgotten. What is left is what may follow the text as it
 * stands, and a regular part that runs beside the capture, by which any start can be finished.
 *
 * After  xn--bcher-k  the regular part takes the token "va", since it can pad any text to a valid
 * label. After  xn--bcher-kva  the capture says that the label may also end. */
#pragma once

#include "mask/regex/node.h"

enum {
    LD_LONGEST_CAPTURE = 64
};

struct ld_capture_type {
    uint8_t opening;        /* the character before the text */
    const char *characters; /* of the text */
    uint32_t longest;       /* at most LD_LONGEST_CAPTURE */
    /* What may follow the text, or LD_TERM_EMPTY. */
    ld_term (*follow)(struct ld_pool *pool, struct ld_bytes text);
    /* All that one token could match of that, whatever the text: LD_TERM_EMPTY, LD_TERM_EPSILON or
     * LD_TERM_ANYTHING. A complement that forgets the text goes by it. */
    ld_term may_follow;
};

/* The opening character, and then `regular` or a text with what follows that. `regular` is plain,
 * and has every length and character that the others have. */
ld_term ld_term_capture(struct ld_pool *pool, const struct ld_capture_type *type, ld_term regular);

/* The derivative of either kind of node, by a character that may start it. */
ld_term ld_capture_derive(struct ld_pool *pool, const struct ld_term_node *node, uint8_t character);

/* For LD_KIND_CAPTURE: the opening character and the regular part. */
ld_term ld_capture_regular_part(struct ld_pool *pool, const struct ld_term_node *node);
