#include "mask/regex/reader.h"

#include "mask/regex/tokens.h"

static struct ld_pool *pool_of(struct ld_recogniser *terminals) {
    return ((struct ld_term_reader *)terminals)->pool;
}

static ld_state step(struct ld_recogniser *terminals, ld_state term, uint8_t byte) {
    return ld_term_step_byte(pool_of(terminals), (ld_term)term, byte);
}

static bool is_match(struct ld_recogniser *terminals, ld_state term) {
    return ld_term_is_nullable(pool_of(terminals), (ld_term)term);
}

static bool find_run(struct ld_recogniser *terminals, ld_state term,
                     struct ld_character_class *characters, uint32_t *most) {
    uint32_t horizon = ((struct ld_term_reader *)terminals)->horizon;
    struct ld_term_run run;
    if (!ld_term_find_run(pool_of(terminals), (ld_term)term, horizon, &run)) {
        return false;
    }
    *characters = ld_run_class(&run);
    *most = run.most;
    return true;
}

struct ld_term_reader ld_term_reader_of(struct ld_pool *pool,
                                        const struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type type = {.step = step, .is_match = is_match};
    return (struct ld_term_reader){
        {{&type, .meter = pool->meter}, find_run}, pool, ld_mask_longest_piece(builder)};
}

const struct ld_fringe *ld_term_advance(struct ld_pool *pool, ld_term term,
                                        const struct ld_fringe *fringe,
                                        struct ld_mask_builder *builder) {
    struct ld_term_reader reader = ld_term_reader_of(pool, builder);
    ld_term near = ld_term_within(pool, term, reader.horizon);
    struct ld_term_hash hash = ld_term_hash(pool, near);
    return ld_mask_advance(builder, fringe, (struct ld_key){{hash.low, hash.high}}, &reader.lexeme,
                           near);
}
