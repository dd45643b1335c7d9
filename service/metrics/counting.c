#include "service/metrics/metrics.h"

/* Times are in nanoseconds, and their buckets in microseconds. */
static void observe(struct ld_metric_histogram *histogram, uint64_t value, uint64_t unit) {
    uint64_t units = (value + unit - 1) / unit;
    int bucket = units <= 1 ? 0 : 64 - __builtin_clzll(units - 1);
    histogram->buckets[bucket < LD_BUCKETS ? bucket : LD_BUCKETS]++;
    histogram->sum += value;
}

void ld_metrics_count_batch(struct ld_metrics *metrics, struct ld_batch *batch, uint64_t now) {
    uint64_t rows = 0;
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        struct ld_operation *operation;
        STAILQ_FOREACH(operation, &batch->lanes[lane], link) {
            operation->cost.queued = now;
            rows += operation->action == LD_ACTION_ROW ? 1 + operation->step.further_rows : 0;
        }
    }
    if (rows > 0) {
        observe(&metrics->batch_size, rows, 1);
    }
}

void ld_metrics_count_run(struct ld_metrics *metrics, const struct ld_operation *operation) {
    const struct ld_cost *cost = &operation->cost;
    observe(&metrics->queue_time[operation->lane], cost->started - cost->queued, 1000);
    observe(&metrics->work_time[operation->lane], cost->ended - cost->started, 1000);
}

static enum ld_row_transport transport_of(const struct ld_operation *row) {
    if (row->step.drawn != NULL) {
        return LD_ROW_DRAWN;
    }
    if (row->step.sparse != NULL) {
        return LD_ROW_SPARSE;
    }
    return row->request->shared != NULL ? LD_ROW_SHARED : LD_ROW_INLINE;
}

static void count_row(struct ld_metrics *metrics, const struct ld_operation *row) {
    metrics->rows[transport_of(row)] += 1 + row->step.further_rows;
    if (!ld_operation_failed(row)) {
        metrics->tokens += row->answer.is_of_beams ? row->answer.beams.count : 1;
    }
}

void ld_metrics_count_reply(struct ld_metrics *metrics, const struct ld_reply *reply,
                            uint64_t now) {
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        metrics->errors[operation->error.code]++;
        metrics->opens += operation->opened != NULL;
        if (operation->action == LD_ACTION_ROW) {
            count_row(metrics, operation);
        }
    }
    if (reply->done) {
        metrics->errors[reply->request->error.code]++;
        observe(&metrics->request_time, now - reply->request->arrived, 1000);
    }
}
