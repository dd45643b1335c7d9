/* A state is a term, and the empty term is the dead state. */
#include "mask/regex/recogniser.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "mask/regex/regex.h"
#include "mask/tokens/builder.h"

_Static_assert(LD_TERM_EMPTY == LD_DEAD, "a step's result needs no translating");

struct regex_recogniser {
    struct ld_recogniser base;
    struct ld_pool *pool;
};

static struct ld_pool *pool_of(struct ld_recogniser *recogniser) {
    return ((struct regex_recogniser *)recogniser)->pool;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    return ld_term_step_byte(pool_of(recogniser), (ld_term)state, byte);
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return ld_term_is_nullable(pool_of(recogniser), (ld_term)state);
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    ld_term_next_bytes(pool_of(recogniser), (ld_term)state, bytes->bits);
}

static void find_tokens(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    struct ld_term_run run;
    if (!ld_term_find_run(pool_of(recogniser), (ld_term)state, ld_mask_longest_piece(builder),
                          &run)) {
        ld_mask_walk_all(recogniser, state, builder);
        return;
    }
    struct ld_character_class characters = {.non_ascii = run.non_ascii};
    memcpy(characters.ascii, run.ascii, sizeof run.ascii);
    ld_mask_add_run(builder, characters, run.most, recogniser, state);
}

/* States that no token tells apart share their tokens, in this constraint and in all others. */
static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    struct ld_pool *pool = pool_of(recogniser);
    ld_term near = ld_term_within(pool, (ld_term)state, ld_mask_longest_piece(builder));
    struct ld_term_hash hash = ld_term_hash(pool, near);
    ld_mask_add_shared(builder, ld_key_of(&hash, sizeof hash), recogniser, near, find_tokens);
}

static void free_recogniser(struct ld_recogniser *recogniser) {
    ld_pool_free(pool_of(recogniser));
    free(recogniser);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .add_tokens = add_tokens,
    .free = free_recogniser,
};

static bool read_start(struct ld_pool *pool, struct ld_bytes pattern, ld_term *start) {
    struct ld_error error;
    if (!ld_regex_parse(pool, ld_utf8_skip_mark(pattern), LD_REGEX_WHOLE, start, &error)) {
        pool->meter->error = error;
        return false;
    }
    if (ld_term_is_empty(pool, *start)) {
        return LD_METER_FAIL(pool->meter, LD_INVALID_ARGUMENT, "no text matches the pattern %s",
                             ld_quote(pattern).text);
    }
    return ld_meter_ok(pool->meter);
}

struct ld_recogniser *ld_regex_recogniser_new(struct ld_bytes pattern, struct ld_meter *meter) {
    struct ld_pool *pool = ld_pool_new(meter);
    ld_term start;
    struct regex_recogniser *regex = NULL;
    if (pool != NULL && read_start(pool, pattern, &start)) {
        regex = malloc(sizeof *regex);
    }
    if (regex == NULL) {
        ld_meter_allocated(meter, false);
        ld_pool_free(pool);
        return NULL;
    }
    *regex = (struct regex_recogniser){{.type = &type, .meter = meter, .start = start}, pool};
    return &regex->base;
}
