/* An Earley parser whose items do not say where their rule began, but who called it. Nothing then
 * depends on a position, so equal futures are mostly equal sets, within a text and across texts.
 *
 * A state is a set of items, each labelled with the term that it has yet to read. LD_TERM_EPSILON
 * labels those that have read theirs. A state's closure has, in place of these, the reads that they
 * lead to; and an item labelled LD_TERM_EMPTY if they lead to a match. */
#pragma once

#include "base/key.h"
#include "mask/grammar/items.h"
#include "mask/grammar/network.h"

/* In one closure. Only a very ambiguous grammar comes near it. */
#define LD_GRAMMAR_MAX_ITEMS 1000000

struct ld_set_pair {
    uint32_t a;
    uint32_t b;
};

/* What a list of items became when it was merged. */
struct ld_recent_merge {
    struct ld_key items;
    uint32_t set;
};

struct ld_chart {
    struct ld_routine_network network;
    struct ld_pool *pool;
    struct ld_embeddings embeddings;
    struct ld_item_sets sets;
    struct ld_table unions;            /* of two sets of callers */
    struct ld_recent_merge recent[64]; /* most bytes take a closure to the same items */

    /* Scratch, empty between calls. */
    ld_item_array reached;
    struct ld_table was_reached;
    ld_item_array calls; /* a heap, with the highest family on top */
    ld_item_array reads;
    ld_item_array gathered;
    ld_item_array merging;                /* a stack of the sets that are being merged */
    LD_ARRAY(struct ld_set_pair) uniting; /* a stack of the unions that wait for others */
    LD_ARRAY(uint32_t) reached_with;      /* by point: all the callers that it was reached with */
};

/* These return the number of a set: LD_NO_ITEMS where no match goes on, or the meter has failed. */
uint32_t ld_chart_start(struct ld_chart *chart);
uint32_t ld_chart_close(struct ld_chart *chart, uint32_t state);
/* Unless `has_preempted` is NULL, a lazy lexeme that ends drops its rivals, and it says if any. */
uint32_t ld_chart_step(struct ld_chart *chart, uint32_t closure, uint8_t byte, bool *has_preempted);
/* The state after a token that a set takes as a whole. */
uint32_t ld_chart_step_token(struct ld_chart *chart, uint32_t closure, uint32_t token);
/* The state once the token that has just ended is counted against its budgets. */
uint32_t ld_chart_count_token(struct ld_chart *chart, uint32_t state);
/* The state in which just these items have read their term. */
uint32_t ld_chart_after(struct ld_chart *chart, const struct ld_item *items, size_t count);

/* Appends to `reads` all that can come once the item has read its term. */
void ld_chart_add_reads(struct ld_chart *chart, struct ld_item ended);

/* Frees its network, pool and embeddings too. */
void ld_chart_free(struct ld_chart *chart);
