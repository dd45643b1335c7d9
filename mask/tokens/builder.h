/* What a recogniser's add_tokens builds a mask with. It knows tokens and nothing of grammars.
 *
 * A walk steps a recogniser along a trie of tokens. It is quick when few tokens are allowed or the
 * trie is small, and takes about a millisecond otherwise. So a wide mask is put together from sets
 * that all constraints on the vocabulary share, and a walk of a small trie. Inside a string:
 *
 *     ld_mask_add_shared(builder, key, string, inside, add_string_tokens);
 *     ld_mask_walk(builder, ld_mask_leavers(builder, key, string, inside, '"'), parser, state);
 *
 * A token may be added twice. Failures go to the meter, and later calls then do nothing. A trie is
 * valid until the mask is finished. */
#pragma once

#include "base/key.h"
#include "mask/recogniser.h"

struct ld_token_set;
struct ld_trie;

/* Adds the text tokens whose bytes the recogniser accepts from the state, which may be LD_DEAD.
 * It calls the recogniser's add_tokens, or ld_mask_walk_all when there is none. */
void ld_mask_add_state(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder);
/* The same, always by a walk of every token. */
void ld_mask_walk_all(struct ld_recogniser *recogniser, ld_state state,
                      struct ld_mask_builder *builder);

/* Adds the tokens of the trie whose bytes the recogniser accepts from the state, which may be
 * LD_DEAD. Where a node has many children, next_bytes picks those to step to. */
void ld_mask_walk(struct ld_mask_builder *builder, const struct ld_trie *trie,
                  struct ld_recogniser *recogniser, ld_state state);

/* The tries of all text tokens, and of those that contain a byte. */
const struct ld_trie *ld_mask_all(const struct ld_mask_builder *builder);
const struct ld_trie *ld_mask_containing(struct ld_mask_builder *builder, uint8_t byte);

/* No token is longer, in bytes or characters. Clamp counters to it, and more keys are equal. */
uint32_t ld_mask_longest_piece(const struct ld_mask_builder *builder);

typedef void ld_mask_filler(struct ld_recogniser *recogniser, ld_state state,
                            struct ld_mask_builder *builder);

/* Adds what `fill` adds, and calls it only if no constraint has done so lately for the key, which
 * names what is left of a language. `fill` may use the whole builder, but not this key. Returns the
 * set, which is valid until more is added; or NULL, if it is empty or the meter has failed. */
const struct ld_token_set *ld_mask_add_shared(struct ld_mask_builder *builder, struct ld_key key,
                                              struct ld_recogniser *recogniser, ld_state state,
                                              ld_mask_filler *fill);

#define LD_ANY_BYTE (-1)

/* The trie of the tokens that leave a lexeme: some of their bytes, at least one and not all, bring
 * it from the state to a match. It is shared under the key, which may be the one given to
 * ld_mask_add_shared. If every match ends in one byte, pass it as `last_byte` to make a miss cheap;
 * otherwise pass LD_ANY_BYTE. */
const struct ld_trie *ld_mask_leavers(struct ld_mask_builder *builder, struct ld_key key,
                                      struct ld_recogniser *lexeme, ld_state state, int last_byte);

/* The trie of the tokens in which one of `before` is followed by more bytes, and those agree with
 * `after` as far as both go. Only these can cross from a text that ends so into one that starts so.
 */
const struct ld_trie *ld_mask_junctions(struct ld_mask_builder *builder,
                                        const struct ld_byte_set *before, struct ld_bytes after);

/* Adds every text token that is not in the trie, which may be NULL. The key names the result. */
void ld_mask_add_all_but(struct ld_mask_builder *builder, struct ld_key key,
                         const struct ld_trie *trie);

/* Takes out the tokens whose first bytes bring the recogniser to a match. It holds against all that
 * is added to this builder, before or after; a `fill` has a builder of its own. */
void ld_mask_remove_matched(struct ld_mask_builder *builder, struct ld_recogniser *recogniser,
                            ld_state state);
