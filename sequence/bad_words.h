/* Token sequences that must never be completed: a word's last token is banned whenever the history
 * ends with the rest of it. */
#pragma once

#include "sequence/tokens.h"

struct ld_bad_word {
    uint32_t trigger; /* the last token of `prefix` */
    uint32_t banned;
    struct ld_token_list prefix;
};

/* All zeros bans nothing. */
struct ld_bad_words {
    const struct ld_bad_word *words;
    size_t count;
    size_t context; /* how many of the history's last tokens can matter */
};

/* Checks the words and copies them into `arena`. */
bool ld_bad_words_build(struct ld_bad_words *bad_words, const struct ld_token_list *words,
                        size_t count, const struct ld_vocabulary *vocabulary,
                        struct ld_arena *arena, struct ld_error *error);

/* Clears the bit of each token that is banned after `history`. */
void ld_bad_words_remove(const struct ld_bad_words *bad_words, struct ld_token_list history,
                         uint32_t *bits);
