/* What a recogniser tells the search for a way to finish its text (mask/finish).
 *
 * The search steps through every ending that it proposes, so a wrong distance only makes it slower,
 * or its ending longer. No answer may depend on how states happen to be numbered. */
#pragma once

#include "mask/memo.h"
#include "mask/recogniser.h"

/* Stands for any distance that is as great, and for one that is infinite. */
#define LD_FAR (UINT32_C(1) << 30)

/* In moves. A state that needs more has no ending. */
#define LD_MAX_ENDING_SIZE 65536

/* Nor has a list with a greater minItems of unique objects, arrays or fractions, since the time
 * to find its ending grows with the cube of its items. */
#define LD_MOST_COMPARED_ITEMS 256

/* Of moves that are as good, an ending takes the first of these. */
#define LD_PREFERRED_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A move is a byte, or a token that is taken as a whole. */
#define LD_NO_MOVE 0
#define LD_BYTE_MOVE(byte) (1 + (uint32_t)(byte))
#define LD_TOKEN_MOVE(token) (257 + (uint32_t)(token))

/* An escape, or a character past ASCII. */
static inline bool ld_move_starts_long_character(uint32_t move) {
    return move == LD_BYTE_MOVE('\\') || (move > LD_BYTE_MOVE(INT8_MAX) && move < LD_TOKEN_MOVE(0));
}

struct ld_estimate {
    uint32_t
        distance;  /* about how many moves the nearest match is away; an escape may count as one */
    uint32_t move; /* the first of them, where that is known */
};

/* What an abstraction makes of captured text (regex/capture.h). */
enum ld_captured_text {
    LD_CAPTURED_KEPT,
    LD_CAPTURED_NARROWED, /* it may then lack some of the state's tokens */
    LD_CAPTURED_WIDENED,  /* its endings may then be too short, and not suit the state */
};

/* How far an abstraction may differ from its state. */
struct ld_abstraction_limits {
    uint32_t horizon; /* no token has more bytes */
    /* No other reading of the text runs beside this one, so a token that it wrongly takes is
     * missing from the state's mask anyway. */
    bool is_alone;
    bool only_ends; /* no token comes before the ending */
    /* With that, an ending may have one item too many, and not suit the state (json/spare.h). */
    bool takes_spare;
    enum ld_captured_text captured;
};

/* From 0 to 23, for the keys of a memo. */
static inline uint32_t ld_abstraction_kind(struct ld_abstraction_limits limits) {
    return limits.is_alone + 2U * limits.only_ends + 4U * limits.takes_spare + 8U * limits.captured;
}

/* The most of each that one token has. */
struct ld_reach {
    uint32_t bytes;
    uint32_t brackets; /* that open */
    uint32_t commas;
};

struct ld_guide {
    struct ld_estimate (*estimate)(struct ld_recogniser *recogniser, ld_state state,
                                   struct ld_memo *memo);
    /* Optional. A state that takes every token that this one does, and has the same shortest
     * endings after each. It forgets what those do not depend on, such as the text of a key or the
     * room left in a string, so that most tokens lead to one state. */
    ld_state (*abstract)(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_abstraction_limits limits, struct ld_memo *memo);
    /* Optional. True only if all characters past ASCII, spaces aside, lead to states with one
     * abstraction. */
    bool (*is_blind_past_ascii)(struct ld_recogniser *recogniser, ld_state state);
    /* Optional. No ending has more moves, from any state that one token leads to. Unlike a
     * distance, this must never be too low; it may be LD_FAR. */
    uint32_t (*farthest)(struct ld_recogniser *recogniser, ld_state state, struct ld_reach reach,
                         struct ld_memo *memo);
    /* Optional. Where only some bytes go on with what a match needs, as in a key that may yet be a
     * required one, it adds those and is true. Any other byte starts a detour. */
    bool (*direct_bytes)(struct ld_recogniser *recogniser, ld_state state,
                         struct ld_byte_set *bytes);
    /* Optional. Whether some reading is inside captured text, where each token has its own state.
     */
    bool (*has_captured)(struct ld_recogniser *recogniser, ld_state state);
};

static inline uint32_t ld_distance_of(uint64_t sum) {
    return sum < LD_FAR ? (uint32_t)sum : LD_FAR;
}

static inline struct ld_estimate ld_estimate_plus(struct ld_estimate estimate, uint64_t distance) {
    return (struct ld_estimate){ld_distance_of(estimate.distance + distance), estimate.move};
}

/* Ties go by the move, since the order of the comparisons follows states' numbers. */
static inline struct ld_estimate ld_estimate_shorter(struct ld_estimate a, struct ld_estimate b) {
    return a.distance < b.distance || (a.distance == b.distance && a.move > b.move) ? a : b;
}

/* As the value of a memo entry. */
static inline uint64_t ld_estimate_pack(struct ld_estimate estimate) {
    return (uint64_t)estimate.move << 32 | estimate.distance;
}

static inline struct ld_estimate ld_estimate_unpack(uint64_t value) {
    return (struct ld_estimate){(uint32_t)value, (uint32_t)(value >> 32)};
}

/* These call the guide, or do without it. None is given LD_DEAD but the second. */

static inline struct ld_estimate ld_guide_estimate(struct ld_recogniser *recogniser, ld_state state,
                                                   struct ld_memo *memo) {
    const struct ld_guide *guide = recogniser->type->guide;
    return guide != NULL
               ? guide->estimate(recogniser, state, memo)
               : (struct ld_estimate){.distance = !recogniser->type->is_match(recogniser, state)};
}

static inline ld_state ld_guide_abstract(struct ld_recogniser *recogniser, ld_state state,
                                         struct ld_abstraction_limits limits,
                                         struct ld_memo *memo) {
    const struct ld_guide *guide = recogniser->type->guide;
    return guide != NULL && guide->abstract != NULL && state != LD_DEAD
               ? guide->abstract(recogniser, state, limits, memo)
               : state;
}

static inline bool ld_guide_is_blind_past_ascii(struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_guide *guide = recogniser->type->guide;
    if (guide != NULL && guide->is_blind_past_ascii != NULL) {
        return guide->is_blind_past_ascii(recogniser, state);
    }
    struct ld_byte_set next = ld_recogniser_next_bytes(recogniser, state);
    return (next.bits[4] | next.bits[5] | next.bits[6] | next.bits[7]) == 0;
}

static inline uint32_t ld_guide_farthest(struct ld_recogniser *recogniser, ld_state state,
                                         struct ld_reach reach, struct ld_memo *memo) {
    const struct ld_guide *guide = recogniser->type->guide;
    return guide != NULL && guide->farthest != NULL
               ? guide->farthest(recogniser, state, reach, memo)
               : LD_FAR;
}

static inline bool ld_guide_direct_bytes(struct ld_recogniser *recogniser, ld_state state,
                                         struct ld_byte_set *bytes) {
    const struct ld_guide *guide = recogniser->type->guide;
    return guide != NULL && guide->direct_bytes != NULL &&
           guide->direct_bytes(recogniser, state, bytes);
}

static inline bool ld_guide_has_captured(struct ld_recogniser *recogniser, ld_state state) {
    const struct ld_guide *guide = recogniser->type->guide;
    return guide != NULL && guide->has_captured != NULL && guide->has_captured(recogniser, state);
}
