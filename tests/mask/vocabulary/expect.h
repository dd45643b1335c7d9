/* Assertions that the vocabulary suites share. */
#pragma once

#include "mask/vocabulary/vocabulary.h"

#define NO_OPTIONS (&(struct ld_vocabulary_options){0})
#define IDS(...)                                                                                   \
    { (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t) }

/* Releases the vocabulary, which is NULL if `error` is set. `tokens` has each id's piece in single
 * quotes, after "special" or "end" where it is one, or else "padding". */
void expect_tokens(struct ld_vocabulary *vocabulary, const struct ld_error *error,
                   const char *tokens);

/* The message must hold `words`. */
void expect_no_vocabulary(const struct ld_vocabulary *vocabulary, const struct ld_error *error,
                          enum ld_code code, const char *words);
