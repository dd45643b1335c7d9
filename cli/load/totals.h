/* What a stream counts, and what the report adds up. */
#pragma once

#include <logitd/client.h>

#include "base/error.h"
#include "cli/load/histogram.h"

struct ld_totals {
    /* From the end of the warm-up. */
    uint64_t steps;
    uint64_t tokens;
    uint64_t finished_sequences;
    uint64_t unsent_steps; /* that were due when the time ran out */
    logitd_statistics traffic;
    struct ld_histogram latency;

    /* Over the whole run. */
    struct ld_histogram empty_round_trip;
    uint64_t moves;
    uint64_t answered_tokens;
    uint64_t checked_tokens;
    uint64_t wrong_sequences;
    uint64_t failed_rows;
    uint64_t lost_streams;
    struct ld_error first_fault; /* of those three kinds, or LD_OK */
};

/* Adds what `now` has over `before`. */
void ld_totals_traffic(struct ld_totals *totals, const logitd_statistics *now,
                       const logitd_statistics *before);
void ld_totals_merge(struct ld_totals *into, const struct ld_totals *from);

/* Counts a fault in one of the counters, and keeps its message if it is the first. */
#define LD_TOTALS_FAULT(totals, counter, ...)                                                      \
    ((totals)->counter++, (totals)->first_fault.code == LD_OK                                      \
                              ? ld_error_set(&(totals)->first_fault, LD_CANCELLED, __VA_ARGS__)    \
                              : (void)0)
