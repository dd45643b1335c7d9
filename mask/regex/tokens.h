/* The tokens that stay inside a term. */
#pragma once

#include "mask/regex/regex.h"
#include "mask/tokens/classes.h"

struct ld_character_class ld_run_class(const struct ld_term_run *run);

/* Adds the tokens made of the class's characters that can start one of the strings. */
void ld_term_add_tokens(struct ld_pool *pool, struct ld_bounded_term strings,
                        struct ld_character_class characters, struct ld_mask_builder *builder);
