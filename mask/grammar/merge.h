/* Keeps the parses of an ambiguous text from piling up. */
#pragma once

#include "mask/grammar/chart.h"

enum ld_labels {
    LD_LABELS_TERMS,    /* in a state or a closure */
    LD_LABELS_ROUTINES, /* in a set of callers */
};

/* Empties the list, and returns a set that can go on in the same ways, with fewer items if it can.
 */
uint32_t ld_merge_items(struct ld_chart *chart, ld_item_array *list, enum ld_labels labels);

/* The callers that are in either set. */
uint32_t ld_merge_callers(struct ld_chart *chart, uint32_t a, uint32_t b);

/* The closure with no callers past that many levels, which can go on in only some of its ways. */
uint32_t ld_closure_truncate(struct ld_chart *chart, uint32_t closure, unsigned levels);

/* A closure that takes the same texts of up to `horizon` bytes, and whose counts near the top of
 * the stack are no greater than that needs. */
uint32_t ld_closure_within(struct ld_chart *chart, uint32_t closure, uint32_t horizon);

/* True only if the outer closure can go on in every way that the inner one can. */
bool ld_closure_includes(struct ld_chart *chart, uint32_t outer, uint32_t inner);
