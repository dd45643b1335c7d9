/* What a run is to do. It does not change once the streams start. */
#pragma once

#include <logitd/client.h>

#include "cli/load/mix.h"
#include "cli/load/rows.h"

#define LD_MAX_TARGETS 64

struct ld_workload {
    const char *targets[LD_MAX_TARGETS];
    size_t target_count;
    logitd_client_options client;

    uint32_t streams;
    uint32_t batch;
    uint32_t sequences; /* open on each stream */
    struct ld_mix mix;
    struct ld_rows rows;
    size_t stream_rows; /* how many each stream holds: its share, in whole batches */
    logitd_vocabulary *vocabulary;
    uint32_t seed;

    double rate; /* tokens a second over all streams, or 0 for a closed loop */
    double warmup;
    double duration;
    uint32_t steps;   /* on each stream, unless 0 */
    uint32_t checked; /* tokens to replay, at most */
};
