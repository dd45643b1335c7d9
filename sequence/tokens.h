/* Lists of token ids as users send them. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "mask/vocabulary/vocabulary.h"

typedef LD_ARRAY(uint32_t) ld_token_array;

/* Fails unless the list has at most `limit` ids, all within the vocabulary. `name` is the field
 * that held it. */
bool ld_tokens_check(struct ld_token_list tokens, size_t limit, const char *name,
                     const struct ld_vocabulary *vocabulary, struct ld_error *error);

/* Makes the ascending set of the tokens in both lists, without padding. Returns false when memory
 * runs out. */
bool ld_tokens_union(struct ld_token_list first, struct ld_token_list second,
                     const struct ld_vocabulary *vocabulary, struct ld_arena *arena,
                     struct ld_token_list *set);

/* `set` is ascending. */
bool ld_tokens_contain(struct ld_token_list set, uint32_t token);

/* For qsort and bsearch, over anything that starts with a token id. */
int ld_tokens_compare(const void *left, const void *right);
