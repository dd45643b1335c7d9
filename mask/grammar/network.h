/* A grammar as automata that call each other (a recursive transition network): each rule is a
 * routine, made of points.
 *
 * A read or a call always takes at least one character. Where it could match the empty text
 * instead, its point says that it may be skipped. */
#pragma once

#include "base/table.h"
#include "mask/grammar/graph.h"
#include "mask/grammar/syntax.h"

#define LD_GRAMMAR_MAX_POINTS 2000000

enum ld_point_kind {
    LD_POINT_READ,
    LD_POINT_CALL,
    LD_POINT_FORK,
    LD_POINT_COUNTER, /* in a counted repeat, after a turn of it */
    LD_POINT_ENDING,  /* after a read whose ending is not plain */
    LD_POINT_RETURN,
    LD_POINT_ACCEPT,
};

struct ld_point {
    uint8_t kind;
    bool may_skip;
    /* The way from here to the routine's end is a loop, so going it twice is as going it once. */
    bool absorbs;
    uint32_t next;
    union {
        ld_term term;     /* that is read */
        uint32_t routine; /* that is called, or that returns */
        uint32_t other;   /* way out of a fork */
        uint32_t
            turn; /* the read or call that a counter repeats; or an ending, as it was emitted */
    };
    /* Of the turns that a counter has left before `next`, or the tokens that an ending has. */
    struct ld_counts counts;
    struct ld_ending ending;
};

/* Routines that can begin with each other, by left recursion, are one family and start together.
 * Any other is a family by itself. No routine can begin with one of a higher family. */
struct ld_routine {
    uint32_t entry;
    uint32_t family;
};

struct ld_routine_network {
    LD_ARRAY(struct ld_point) points;
    LD_ARRAY(struct ld_routine) routines;
    uint32_t start;
    /* From a family to the reads, and the calls of other families, that it can begin with. */
    struct ld_graph beginnings;
    /* From a routine to the points after those calls of it that its own family begins with. */
    struct ld_graph continuations;
    struct ld_table counters; /* the points made while parsing, by their turn and counts */
    bool has_lexemes;         /* some terminal is ignored, or bars what follows it */
    bool has_budgets;
    ld_term lazy; /* any of the terminals that preempt */
};

/* The passes, in order, from all zeros. After them, every point that can be reached leads on to a
 * match. */
bool ld_network_emit(struct ld_routine_network *network, const struct ld_grammar *grammar);
bool ld_network_analyse(struct ld_routine_network *network, struct ld_pool *pool);

/* The counter or ending like the one at `point` but for its counts. It is 0 once the meter has
 * failed. */
uint32_t ld_network_counter(struct ld_routine_network *network, uint32_t point,
                            struct ld_counts counts, struct ld_meter *meter);

void ld_network_free(struct ld_routine_network *network);
