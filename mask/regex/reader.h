/* Terms as the lexemes of mask/tokens/fringe.h. */
#pragma once

#include "mask/regex/regex.h"
#include "mask/tokens/fringe.h"

/* A recogniser whose states are terms. */
struct ld_term_reader {
    struct ld_lexeme_reader lexeme;
    struct ld_pool *pool;
    uint32_t horizon; /* no token is longer */
};

struct ld_term_reader ld_term_reader_of(struct ld_pool *pool,
                                        const struct ld_mask_builder *builder);

/* ld_mask_advance, for a term. */
const struct ld_fringe *ld_term_advance(struct ld_pool *pool, ld_term term,
                                        const struct ld_fringe *fringe,
                                        struct ld_mask_builder *builder);
