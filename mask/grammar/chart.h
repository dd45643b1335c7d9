/* An Earley parser whose items do not say where their rule began, but who called it. Nothing then
 * depends on a position, so equal futures are mostly equal sets, within a text and across texts.
 *
 * A state is a set of items, each labelled with the term that it has yet to read. LD_TERM_EPSILON
 * labels those that have read theirs. A state's closure has, in place of these, the reads that they
 * lead to; and an item labelled LD_TERM_EMPTY if they lead to a match. */
#pragma once

#include "mask/grammar/items.h"
#include "mask/grammar/network.h"

/* In one closure. Only a very ambiguous grammar comes near it. */
#define LD_GRAMMAR_MAX_ITEMS 1000000

struct ld_chart {
    struct ld_network network;
    struct ld_pool *pool;
    struct ld_item_sets sets;

    /* Scratch, empty between calls. */
    ld_item_array reached;
    struct ld_table was_reached;
    ld_item_array calls; /* a heap, with the highest family on top */
    ld_item_array reads;
    ld_item_array gathered;
};

/* These return the number of a set: LD_NO_ITEMS where no match goes on, or the meter has failed. */
uint32_t ld_chart_start(struct ld_chart *chart);
uint32_t ld_chart_close(struct ld_chart *chart, uint32_t state);
uint32_t ld_chart_step(struct ld_chart *chart, uint32_t closure, uint8_t byte);
/* The state in which just these items have read their term. */
uint32_t ld_chart_after(struct ld_chart *chart, const struct ld_item *items, size_t count);

/* Frees its network and pool too. */
void ld_chart_free(struct ld_chart *chart);
