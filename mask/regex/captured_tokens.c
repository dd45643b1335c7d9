/* The trie is walked with the narrow term and the wide one. Where only the wide one goes on, a
 * token that stays in the text needs a completion, and any other is stepped from the state itself.
 *
 * Each start of a token is judged as a step would judge it, so a token in the mask can be taken.
 * The walks recurse once for each byte. */
#include "mask/regex/captured_tokens.h"

#include "base/bitset.h"
#include "mask/regex/completion.h"
#include "mask/regex/sweep.h"
#include "mask/tokens/nodes.h"

struct captured_walk {
    struct ld_completion completion;
    struct ld_bounded_term strings;
    struct ld_character_class characters;
    struct ld_mask_builder *builder;
    const struct ld_trie *trie;
};

struct trie_place {
    uint32_t node;
    uint32_t size;   /* in bytes */
    uint32_t length; /* in characters */
    bool is_in_text; /* all bytes so far are those of a text that can be completed */
};

static bool is_allowed(const struct captured_walk *walk, ld_term state, struct trie_place at) {
    return state != LD_TERM_EMPTY &&
           ld_bounds_allow(walk->completion.pool, walk->strings, state, at.length);
}

/* False if the class lacks the child's byte. */
static bool go_down(struct captured_walk *walk, struct trie_place *at, uint32_t child) {
    struct ld_pool *pool = walk->completion.pool;
    uint8_t byte = walk->trie->bytes[child];
    *at = (struct trie_place){child, at->size + 1, at->length + (byte >> 6 != 2),
                              at->is_in_text && ld_term_step_byte(pool, walk->completion.character,
                                                                  byte) == LD_TERM_EPSILON};
    return ld_meter_work(pool->meter, 1) &&
           (byte < LD_FIRST_WIDE ? ld_bitset_has(walk->characters.ascii, byte)
                                 : walk->characters.non_ascii != LD_ASCII_ONLY);
}

static void walk_exactly(struct captured_walk *walk, struct trie_place from, ld_term state) {
    const struct ld_trie *trie = walk->trie;
    if (!is_allowed(walk, state, from)) {
        return;
    }
    ld_mask_add_node(walk->builder, trie, from.node);
    for (uint32_t i = 0; i < ld_trie_child_count(trie, from.node); i++) {
        struct trie_place at = from;
        if (go_down(walk, &at, trie->nodes[from.node].first_child + i)) {
            walk_exactly(walk, at,
                         ld_term_step_byte(walk->completion.pool, state, trie->bytes[at.node]));
        }
    }
}

static ld_term read_exactly(struct captured_walk *walk, struct trie_place at, uint8_t last) {
    ld_term state = walk->strings.term;
    for (uint32_t i = 0; i + 1 < at.size; i++) {
        state = ld_term_step_byte(walk->completion.pool, state, walk->completion.added[i]);
    }
    return ld_term_step_byte(walk->completion.pool, state, last);
}

static bool has_completion(struct captured_walk *walk, struct trie_place at, ld_term narrow,
                           ld_term wide) {
    struct ld_pool *pool = walk->completion.pool;
    struct ld_bounded_term any = {wide, 0, LD_UNBOUNDED};
    struct ld_bounded_term bounded = ld_bounds_after(walk->strings, wide, at.length);
    return (narrow != LD_TERM_EMPTY || (bounded.min == 0 && bounded.max == LD_UNBOUNDED) ||
            ld_completion_exists(&walk->completion, at.size, ld_term_split_length(pool, any))) &&
           ld_completion_exists(&walk->completion, at.size, ld_term_split_length(pool, bounded));
}

static void walk_between(struct captured_walk *walk, struct trie_place from, ld_term narrow,
                         ld_term wide) {
    struct ld_pool *pool = walk->completion.pool;
    const struct ld_trie *trie = walk->trie;
    for (uint32_t i = 0; i < ld_trie_child_count(trie, from.node); i++) {
        struct trie_place at = from;
        uint32_t child = trie->nodes[from.node].first_child + i;
        uint8_t byte = trie->bytes[child];
        ld_term next_wide = ld_term_step_byte(pool, wide, byte);
        ld_term next_narrow = ld_term_step_byte(pool, narrow, byte);
        if (next_wide == next_narrow || !go_down(walk, &at, child) ||
            !is_allowed(walk, next_wide, at)) {
            continue;
        }
        bool is_sure = is_allowed(walk, next_narrow, at);
        if (from.size == LD_LONGEST_CAPTURE || (!is_sure && !at.is_in_text)) {
            walk_exactly(walk, at, read_exactly(walk, at, byte));
            continue;
        }
        walk->completion.added[from.size] = byte;
        if (is_sure || has_completion(walk, at, next_narrow, next_wide)) {
            if (!is_sure) {
                ld_mask_add_node(walk->builder, trie, child);
            }
            walk_between(walk, at, next_narrow, next_wide);
        }
    }
}

void ld_add_captured_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                            struct ld_character_class characters, struct ld_mask_builder *builder) {
    struct captured_walk walk = {.strings = strings,
                                 .characters = characters,
                                 .builder = builder,
                                 .trie = ld_mask_all(builder)};
    ld_term wide = ld_completion_start(&walk.completion, pool, strings.term);
    walk_between(&walk, (struct trie_place){.node = LD_TRIE_ROOT, .is_in_text = true},
                 ld_term_narrow_captured(pool, strings.term), wide);
}
