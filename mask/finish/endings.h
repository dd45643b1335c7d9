/* For each state, an ending: a short text that leads to a match, cut into as few tokens as it can
 * be. Their count is never too low, since the text has been stepped through. It depends on the
 * state alone, and not on what has been asked before. The text may have a spare item, which is cut
 * out if an output must keep to it (splice.h). */
#pragma once

#include "mask/finish/alphabet.h"
#include "mask/finish/summary.h"
#include "mask/guide.h"
#include "mask/machine.h"

/* In moves. A state that needs more has no ending. */
#define LD_MAX_ENDING_SIZE 65536

/* A move and the ending after it. Endings share their tails. */
struct ld_tail {
    const struct ld_tail *next; /* NULL where there is no move left */
    uint32_t move;
    uint32_t size;
    uint32_t token_count; /* LD_FAR if the alphabet cannot spell it */
    uint32_t first_token;
    const struct ld_tail *after_first_token;
};

typedef LD_ARRAY(struct ld_token_set *) ld_token_sets;

/* What a machine keeps for must_finish, for each alphabet. */
struct ld_endings {
    struct ld_machine *machine;
    struct ld_alphabet *alphabet; /* these two are references */
    struct ld_trie_summary *summary;
    struct ld_endings *next; /* of the machine's, by when they were last used */
    struct ld_memo memo;
    ld_token_sets sets; /* references, for verdicts */
};

/* All of these are for a machine's jobs. This makes them at its first call, and is NULL once the
 * meter has failed. */
struct ld_endings *ld_endings_of(struct ld_machine *machine, struct ld_alphabet *alphabet);
/* Frees the later ones too, and takes NULL. */
void ld_endings_free(struct ld_endings *endings);

/* Where none is found, the count of tokens is LD_FAR. */
const struct ld_tail *ld_ending_from(struct ld_endings *endings, ld_state state);

bool ld_ending_has_spare(struct ld_endings *endings, ld_state state);

const struct ld_tail *ld_ending_prepend(struct ld_endings *endings, uint32_t move,
                                        const struct ld_tail *next);

/* The abstraction from which tokens are judged. */
static inline ld_state ld_endings_abstract(struct ld_endings *endings, ld_state state) {
    struct ld_abstraction_limits limits = {endings->machine->index->longest_piece,
                                           .is_alone = true};
    return ld_guide_abstract(endings->machine->recogniser, state, limits, &endings->memo);
}

/* From one such abstraction to the next. It takes LD_DEAD too. */
static inline ld_state ld_endings_step(struct ld_endings *endings, ld_state state, uint8_t byte) {
    struct ld_recogniser *recogniser = endings->machine->recogniser;
    if (state == LD_DEAD || !ld_meter_work(recogniser->meter, 1)) {
        return LD_DEAD;
    }
    ld_state next = recogniser->type->step(recogniser, state, byte);
    return next == state ? state : ld_endings_abstract(endings, next);
}

/* Where a token leads by its id or its bytes, wherever in the output it stands. */
ld_state ld_endings_take(struct ld_endings *endings, ld_state state, uint32_t token);

/* It takes LD_DEAD too. */
ld_state ld_endings_move(struct ld_endings *endings, ld_state state, uint32_t move);

/* The same as a search for an ending makes it, with all parts' own budgets spent. */
ld_state ld_endings_move_to_end(struct ld_endings *endings, ld_state state, uint32_t move);

/* Appends the tokens that the state may take as wholes. */
void ld_endings_list_wholes(struct ld_endings *endings, ld_state state, ld_ids *tokens);
