/* A state is a term, and the empty term is the dead state. */
#include "mask/regex/recogniser.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "mask/regex/distance.h"
#include "mask/regex/reader.h"
#include "mask/regex/tokens.h"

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

static struct ld_bounded_term nearby(struct ld_recogniser *recogniser, ld_state state,
                                     const struct ld_mask_builder *builder) {
    struct ld_bounded_term strings = {(ld_term)state, 0, LD_UNBOUNDED};
    return ld_bounded_within(pool_of(recogniser), strings, ld_mask_longest_piece(builder));
}

static void find_tokens(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder) {
    const struct ld_character_class any = {{~0U, ~0U, ~0U, ~0U}, LD_NON_ASCII_BYTES};
    ld_term_add_tokens(pool_of(recogniser), nearby(recogniser, state, builder), any, builder);
}

/* States that no token tells apart share their tokens, in this constraint and in all others. */
static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    struct ld_bounded_term near = nearby(recogniser, state, builder);
    struct ld_term_hash hash = ld_term_hash(pool_of(recogniser), near.term);
    uint64_t words[] = {hash.low, hash.high, (uint64_t)near.min << 32 | near.max};
    ld_mask_add_shared(builder, ld_key_of(words, sizeof words), recogniser, state, find_tokens);
}

static const struct ld_fringe *fringe(struct ld_recogniser *recogniser, ld_state state,
                                      struct ld_mask_builder *builder) {
    struct ld_fringe all = ld_mask_first_fringe(builder);
    return ld_term_advance(pool_of(recogniser), (ld_term)state, &all, builder);
}

static struct ld_estimate estimate(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo) {
    (void)memo;
    return (struct ld_estimate){.distance =
                                    ld_term_distance(pool_of(recogniser), (ld_term)state, 0)};
}

static ld_state abstract(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo) {
    (void)memo;
    return ld_term_abstract(pool_of(recogniser), (ld_term)state, limits);
}

static bool is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    return ld_term_is_blind_past_ascii(pool_of(recogniser), (ld_term)state);
}

static uint32_t farthest(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo) {
    (void)state;
    (void)reach;
    uint64_t characters =
        ld_term_farthest(pool_of(recogniser), (ld_term)recogniser->start, 0, memo);
    return ld_distance_of(4 * (characters + 1));
}

static const struct ld_guide guide = {estimate, abstract, is_blind_past_ascii,
                                      .farthest = farthest};

static void free_recogniser(struct ld_recogniser *recogniser) {
    ld_pool_free(pool_of(recogniser));
    free(recogniser);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .add_tokens = add_tokens,
    .fringe = fringe,
    .guide = &guide,
    .free = free_recogniser,
};

static bool read_start(struct ld_pool *pool, struct ld_bytes pattern, ld_term *start) {
    struct ld_error error;
    if (!ld_regex_parse(pool, ld_utf8_skip_mark(pattern), LD_REGEX_WHOLE, start, &error)) {
        pool->meter->error = error;
        return false;
    }
    *start = ld_term_determinise(pool, *start, false);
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
