/* Unicode's character data, which generate.c writes out at build time. */
#pragma once

#include "mask/regex/regex.h"

struct ld_unicode_property {
    const char *name; /* only lower case letters and "=": "gc=lu", "sc=greek", "alphabetic" */
    uint32_t start;   /* in ld_unicode_ranges */
    uint32_t count;
};

/* Characters that fold alike form a ring. */
struct ld_unicode_case {
    uint32_t character;
    uint32_t next; /* in ld_unicode_cases */
    uint32_t folded;
};

/* A character that takes part in normalization. */
struct ld_unicode_composition {
    uint32_t character;
    uint32_t first; /* the two that NFC makes it of, or else 0 */
    uint32_t second;
    uint8_t combining_class;
    bool is_second; /* of some other */
};

extern const struct ld_range ld_unicode_ranges[];
extern const struct ld_unicode_property ld_unicode_properties[]; /* in order of name */
extern const size_t ld_unicode_property_count;
extern const struct ld_unicode_case ld_unicode_cases[]; /* in order of character */
extern const size_t ld_unicode_case_count;
extern const struct ld_unicode_composition ld_unicode_compositions[]; /* in order of character */
extern const size_t ld_unicode_composition_count;
