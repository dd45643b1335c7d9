/* One stream, used as a model worker would use it. */
#pragma once

#include <stdatomic.h>

#include "cli/load/transcript.h"

struct ld_worker {
    const struct ld_workload *plan;
    const atomic_bool *stopping;
    size_t index;
    uint64_t random;

    logitd_sampler *client;
    uint8_t *logits; /* its share of the plan's rows, in the client's buffer */
    logitd_statistics counted;

    /* For each of the plan's `sequences`. */
    logitd_sequence **sequences;
    struct ld_transcript *transcripts;

    logitd_sequence **batch;
    size_t rows_sent;
    uint64_t answered_at; /* of the last step */

    struct ld_archive archive;
    struct ld_totals totals;
};

/* These two return false when the stream is lost for good, which the totals then explain. */

/* Takes a worker of zeros but for its first three fields. */
bool ld_worker_start(struct ld_worker *worker);
/* A step that was due at `due`. It is measured if it is answered after `measured_from`. */
bool ld_worker_step(struct ld_worker *worker, uint64_t due, uint64_t measured_from);

void ld_worker_time_empty_round_trips(struct ld_worker *worker);

/* Disconnects, checks the answers, and frees all but the totals. */
void ld_worker_finish(struct ld_worker *worker);
