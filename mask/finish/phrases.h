/* The texts that an ending may not spell, nor complete where the output has begun one. A *phrase
 * state* is that of the search for them. Where there are none, `phrases` is NULL and that state is
 * always LD_SEARCH_START. */
#pragma once

#include "base/search.h"
#include "mask/state_history.h"
#include "mask/tokens/index.h"

struct ld_phrases {
    struct ld_search *search;
    size_t longest;
    /* The neighbours of each byte but a phrase's first. Any byte may come after a last one. */
    struct ld_byte_set before[256];
    struct ld_byte_set after[256];
};

/* None of them is empty. Returns NULL when memory runs out. */
struct ld_phrases *ld_phrases_new(const struct ld_bytes *texts, size_t count);
/* Both take NULL too. */
void ld_phrases_free(struct ld_phrases *phrases);
size_t ld_phrases_memory(const struct ld_phrases *phrases);

/* What a token adds to the text. A special one adds nothing, so a phrase can be spelt around it. */
static inline struct ld_bytes ld_text_of_token(const struct ld_index *index, uint32_t token) {
    return index->roles[token] == LD_ROLE_TEXT ? ld_index_piece(index, token)
                                               : (struct ld_bytes){0};
}

static inline uint32_t ld_phrases_step(const struct ld_phrases *phrases, uint32_t state,
                                       uint8_t byte) {
    return phrases == NULL ? LD_SEARCH_START : ld_search_step(phrases->search, state, byte);
}

struct ld_phrase_reading {
    uint32_t state;
    bool has_phrase; /* the text completed one */
};

struct ld_phrase_reading ld_phrases_read(const struct ld_phrases *phrases, uint32_t state,
                                         struct ld_bytes text);

/* The state after that many tokens of a history, which began in `first_state`. */
uint32_t ld_phrases_state_at(const struct ld_phrases *phrases, const struct ld_index *index,
                             uint32_t first_state, const struct ld_state_history *history,
                             size_t length);

/* A text that starts with these two bytes can complete a phrase begun before it, only if it follows
 * one of the set. */
struct ld_byte_set ld_phrases_leading_into(const struct ld_phrases *phrases,
                                           const uint8_t start[static 2]);
