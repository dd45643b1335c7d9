/* For the tests of every kind of constraint. A helper that meets a fault fails the test. */
#pragma once

#include "mask/matcher.h"
#include "tests/unit.h"

/* The ids of the sample vocabulary: each byte is its own token, these follow, and then come about
 * 700 pieces chosen to be awkward. They cross JSON's punctuation and tags, and cut characters. */
enum {
    SAMPLE_END = 256,   /* </s> */
    SAMPLE_OTHER_END,   /* <|eot|> */
    SAMPLE_CONTROL,     /* the special tokens: <|control|> */
    SAMPLE_CALL,        /* <|call|> */
    SAMPLE_CALL_END,    /* <|/call|> */
    SAMPLE_THOUGHT_END, /* <|/thought|> */
    SAMPLE_FIRST_PIECE,
};

struct ld_vocabulary *sample_vocabulary(void);
/* Token 0 is the end token, and the pieces follow it. The list ends with NULL. */
struct ld_vocabulary *vocabulary_of(const char *const *pieces);
/* The end token, the special ones X and Y, and every text of a, b and c up to a size of at most 4.
 */
struct ld_vocabulary *tiny_vocabulary(uint32_t longest);

struct fixture {
    struct ld_vocabulary *vocabulary;
    struct ld_compiler *compiler;
};

/* Takes over the vocabulary. NULL stands for the sample vocabulary, or the default limits. */
struct fixture fixture_open(struct ld_vocabulary *vocabulary,
                            const struct ld_constraint_limits *limits);
void fixture_close(struct fixture *fixture);

/* For cmocka_run_group_tests: each test's `*state` is then a default fixture. */
int fixture_setup(void **state);
int fixture_teardown(void **state);

/* A regex, grammar or schema. */
struct ld_constraint_source source_of(enum ld_language_kind kind, const char *text);

struct ld_matcher *fixture_matcher(const struct fixture *fixture,
                                   const struct ld_constraint_source *source);
/* Checks that compiling fails with the code, and a message that holds the words. */
void assert_refused(const struct fixture *fixture, const struct ld_constraint_source *source,
                    enum ld_code code, const char *words);

/* The token with exactly that piece. */
uint32_t fixture_token(const struct fixture *fixture, const char *piece);
/* Accepts the text, always by the longest text token. False at the first that is rejected. */
bool fixture_feed(const struct fixture *fixture, struct ld_matcher *matcher, struct ld_bytes text);
bool fixture_matches(const struct fixture *fixture, const struct ld_constraint_source *source,
                     struct ld_bytes text);

bool mask_has(struct ld_mask mask, uint32_t token);
struct ld_mask mask_of(struct ld_matcher *matcher);

/* Checks the mask's form, and that it holds just the tokens that the matcher accepts one by one. */
void assert_mask_is_exact(const struct fixture *fixture, struct ld_matcher *matcher);
/* Checks that the text matches, with an exact mask before each of its bytes and at its end. */
void assert_exact_along(const struct fixture *fixture, const struct ld_constraint_source *source,
                        struct ld_bytes text);

struct wandering {
    uint8_t text[4096];
    size_t size;
    bool is_match;
};

/* Takes up to `steps` random allowed tokens, checking each mask and that there is no dead end. It
 * may stop at any match. */
struct wandering fixture_wander(const struct fixture *fixture,
                                const struct ld_constraint_source *source, uint64_t seed,
                                size_t steps);

/* A number below `bound`, from a generator whose state is `*seed`. */
uint32_t random_below(uint64_t *seed, uint32_t bound);
