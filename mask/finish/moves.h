/* How endings and verdicts get from state to state. These are for a machine's jobs. */
#pragma once

#include "mask/finish/endings.h"

/* The abstraction from which tokens are judged. */
static inline ld_state ld_endings_abstract_as(struct ld_endings *endings, ld_state state,
                                              enum ld_captured_text captured) {
    struct ld_abstraction_limits limits = {endings->machine->index->longest_piece,
                                           .is_alone = !ld_endings_avoid_bans(endings),
                                           .captured = captured};
    return ld_guide_abstract(endings->machine->recogniser, state, limits, &endings->memo);
}

static inline ld_state ld_endings_abstract(struct ld_endings *endings, ld_state state) {
    return ld_endings_abstract_as(endings, state, LD_CAPTURED_KEPT);
}

/* From one such abstraction to the next. It takes LD_DEAD too. */
static inline ld_state ld_endings_step_as(struct ld_endings *endings, ld_state state, uint8_t byte,
                                          enum ld_captured_text captured) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (state == LD_DEAD || !ld_meter_work(recogniser->meter, 1)) {
        return LD_DEAD;
    }
    ld_state next = recogniser->type->step(recogniser, state, byte);
    return next == state ? state : ld_endings_abstract_as(endings, next, captured);
}

static inline ld_state ld_endings_step(struct ld_endings *endings, ld_state state, uint8_t byte) {
    return ld_endings_step_as(endings, state, byte, LD_CAPTURED_KEPT);
}

/* Where a token leads by its id or its bytes, wherever in the output it stands. */
ld_state ld_endings_take(struct ld_endings *endings, ld_state state, uint32_t token);

/* It takes LD_DEAD too. */
ld_state ld_endings_move(struct ld_endings *endings, ld_state state, uint32_t move);

/* The abstraction in which an ending is sought. At its start, that may take a spare item. */
ld_state ld_endings_abstract_to_end(struct ld_endings *endings, ld_state state, bool is_start);
bool ld_ending_has_spare(struct ld_endings *endings, ld_state state);

/* A move as a search for an ending makes it, with all parts' own budgets spent. */
ld_state ld_endings_move_to_end(struct ld_endings *endings, ld_state state, uint32_t move);

/* Appends the tokens that the state may take as wholes. */
void ld_endings_list_wholes(struct ld_endings *endings, ld_state state, ld_ids *tokens);

bool ld_endings_can_make(const struct ld_endings *endings, uint32_t move);

/* What a move adds to the text. It may point at `byte`. */
static inline struct ld_bytes ld_text_of_move(const struct ld_endings *endings, uint32_t move,
                                              uint8_t *byte) {
    *byte = (uint8_t)(move - LD_BYTE_MOVE(0));
    return move < LD_TOKEN_MOVE(0)
               ? (struct ld_bytes){byte, 1}
               : ld_text_of_token(endings->machine->index, move - LD_TOKEN_MOVE(0));
}
