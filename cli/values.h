/* The kinds of value that flags take. */
#pragma once

#include "base/error.h"

/* Decimal digits and nothing else. */
bool ld_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                     struct ld_error *error);
/* The same, or followed by KiB, MiB or GiB. */
bool ld_parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size,
                   struct ld_error *error);
/* A decimal number, which may have a sign, a fraction and an exponent. */
bool ld_parse_real(const char *text, double least, double most, double *number,
                   struct ld_error *error);
/* One of `count` words. */
bool ld_parse_word(const char *text, const char *const *words, size_t count, size_t *index,
                   struct ld_error *error);
/* true, false, or as variables often spell them: 1, 0, yes or no. */
bool ld_parse_switch(const char *text, bool *is_on, struct ld_error *error);
