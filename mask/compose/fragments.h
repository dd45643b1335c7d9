/* Keeps what a front end has made of a piece of text, so that a request which repeats 99 of its 100
 * tools reads only the new one:
 *
 *     if (!ld_fragment_recall(composer, key, text, &fragment)) {
 *         struct ld_fragment_start start = ld_fragment_start(composer);
 *         fragment.node = read(composer, text);
 *         ld_fragment_remember(composer, key, text, start, fragment);
 *     }
 *
 * The key stands for the text and for all else that its nodes depend on. Those refer to no earlier
 * node, and their names are constants. Either way the meter is charged alike. */
#pragma once

#include "mask/compose/composer.h"

struct ld_fragment {
    uint32_t node;
    uint32_t note; /* the front end's own */
};

struct ld_fragment_start {
    uint32_t first_node;
    struct ld_compile_cost cost;
};

struct ld_fragment_start ld_fragment_start(const struct ld_composer *composer);

/* Does nothing after a failure, or if the nodes are very many, or hold free text, a set of tokens
 * or a language that is costly to compile. */
void ld_fragment_remember(struct ld_composer *composer, struct ld_key key, struct ld_bytes text,
                          struct ld_fragment_start start, struct ld_fragment fragment);

/* Adds the nodes, which borrow from the text, if the cache has them. */
bool ld_fragment_recall(struct ld_composer *composer, struct ld_key key, struct ld_bytes text,
                        struct ld_fragment *fragment);
