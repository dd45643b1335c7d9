/* Constraints of every kind that are awkward to finish, and a way to wander through them. */
#pragma once

#include "tests/mask/fixture.h"

#define TEXT(literal)                                                                              \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }
#define REGEX(pattern)                                                                             \
    { LD_LANGUAGE_REGEX, .text = TEXT(pattern) }
#define GRAMMAR(rules)                                                                             \
    { LD_LANGUAGE_GRAMMAR, .text = TEXT(rules) }
#define LARK(rules)                                                                                \
    { LD_LANGUAGE_GRAMMAR, .text = TEXT(rules), .is_lark = true }
#define SCHEMA(...)                                                                                \
    { LD_LANGUAGE_JSON_SCHEMA, .text = TEXT(#__VA_ARGS__) }
#define JSON(...) #__VA_ARGS__
#define STRUCTURAL(...)                                                                            \
    {                                                                                              \
        LD_LANGUAGE_STRUCTURAL_TAG,                                                                \
            .text = TEXT("{\"type\":\"structural_tag\",\"format\":" #__VA_ARGS__ "}")              \
    }

extern const struct ld_language sample_languages[];
extern const size_t sample_language_count;

/* These have only a, b and c, for tests that try every output. */
extern const struct ld_language tiny_languages[];
extern const size_t tiny_language_count;

/* One from the mask. It favours punctuation, which a fair draw would seldom get to. */
uint32_t draw_token(const struct fixture *fixture, struct ld_mask mask, uint64_t *seed);
