/* What the service counts, and its form for Prometheus. All on the loop. docs/guides/operations.md
 * lists the series. No label comes from a client. */
#pragma once

#include <stdio.h>

#include "service/batch/scheduler.h"

#define LD_BUCKETS 22
#define LD_CALL_STATUSES 17

/* Bucket i takes values up to 2^i units; the last takes the rest. */
struct ld_metric_histogram {
    uint64_t buckets[LD_BUCKETS + 1];
    uint64_t sum;
};

enum ld_row_transport {
    LD_ROW_INLINE,
    LD_ROW_SHARED,
    LD_ROW_SPARSE,
    LD_ROW_DRAWN,
    LD_ROW_TRANSPORTS,
};

/* All zeros at first. */
struct ld_metrics {
    uint64_t tokens;
    uint64_t rows[LD_ROW_TRANSPORTS];
    uint64_t opens;
    uint64_t errors[LD_CODE_COUNT];
    uint64_t calls[LD_CALL_STATUSES]; /* that have ended, by gRPC's status */
    uint64_t received_bytes;
    uint64_t sent_bytes;
    struct ld_metric_histogram batch_size;
    struct ld_metric_histogram queue_time[LD_LANE_COUNT];
    struct ld_metric_histogram work_time[LD_LANE_COUNT];
    struct ld_metric_histogram request_time;
};

/* What is read from the rest of the service at each scrape. */
struct ld_gauges {
    const char *version;
    const char *simd;
    bool ready;
    size_t threads;
    size_t calls;
    size_t sequences;
    size_t operations; /* ready or running */
    size_t budget;
    size_t heap;
    size_t heap_for_new_work;
    size_t cache;
    size_t queued;
    size_t shared_memory;
    struct ld_cache_counts cache_counts;
};

/* Also notes when its operations were queued. */
void ld_metrics_count_batch(struct ld_metrics *metrics, struct ld_batch *batch, uint64_t now);
/* For an operation that has run. */
void ld_metrics_count_run(struct ld_metrics *metrics, const struct ld_operation *operation);
void ld_metrics_count_reply(struct ld_metrics *metrics, const struct ld_reply *reply, uint64_t now);

/* In the text format, version 0.0.4. */
void ld_metrics_write(const struct ld_metrics *metrics, const struct ld_gauges *gauges, FILE *out);

/* As gRPC names it, in lower case. */
const char *ld_call_status_name(unsigned status);
