#include <inttypes.h>
#include <uv.h>

#include "service/metrics/metrics.h"

static const char *const transport_names[] = {"inline", "shared", "sparse", "drawn"};
static const char *const lane_names[] = {"sample", "mask", "compile"};
static const char *const cache_names[] = {"constraints", "all"};
static const char *const code_names[] = {"ok",
                                         "invalid_argument",
                                         "unsupported",
                                         "limit_exceeded",
                                         "exhausted",
                                         "cancelled",
                                         "unknown_vocabulary",
                                         "unknown_sequence",
                                         "bad_position",
                                         "stale",
                                         "finished",
                                         "bad_logits",
                                         "nothing_allowed",
                                         "token_rejected",
                                         "whole_row_needed",
                                         "unknown_catalog"};
static const char *const status_names[] = {
    "ok",        "cancelled",      "unknown",           "invalid_argument",   "deadline_exceeded",
    "not_found", "already_exists", "permission_denied", "resource_exhausted", "failed_precondition",
    "aborted",   "out_of_range",   "unimplemented",     "internal",           "unavailable",
    "data_loss", "unauthenticated"};
_Static_assert(LD_COUNT_OF(code_names) == LD_CODE_COUNT, "each error code needs a name");
_Static_assert(LD_COUNT_OF(status_names) == LD_CALL_STATUSES, "each status needs a name");

struct family {
    const char *name;
    const char *help;
    const char *label; /* NULL for a family of one */
    const char *const *values;
    size_t count;
};

#define ONE(name, help) ((struct family){name, help, NULL, NULL, 1})
#define BY(name, help, label, values)                                                              \
    ((struct family){name, help, label, values, LD_COUNT_OF(values)})

const char *ld_call_status_name(unsigned status) {
    return status_names[status];
}

static void declare(FILE *out, struct family family, const char *type) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family.name, family.help, family.name, type);
}

static void name_member(FILE *out, struct family family, const char *suffix, size_t member) {
    fprintf(out, "%s%s", family.name, suffix);
    if (family.label != NULL) {
        fprintf(out, "{%s=\"%s\"}", family.label, family.values[member]);
    }
}

static void write_counters(FILE *out, struct family family, const uint64_t *counts) {
    declare(out, family, "counter");
    for (size_t i = 0; i < family.count; i++) {
        name_member(out, family, "", i);
        fprintf(out, " %" PRIu64 "\n", counts[i]);
    }
}

static void write_gauges(FILE *out, struct family family, const size_t *values) {
    declare(out, family, "gauge");
    for (size_t i = 0; i < family.count; i++) {
        name_member(out, family, "", i);
        fprintf(out, " %zu\n", values[i]);
    }
}

static void write_histograms(FILE *out, struct family family,
                             const struct ld_metric_histogram *histograms, bool of_time) {
    declare(out, family, "histogram");
    for (size_t i = 0; i < family.count; i++) {
        uint64_t count = 0;
        for (int bucket = 0; bucket <= LD_BUCKETS; bucket++) {
            count += histograms[i].buckets[bucket];
            fprintf(out, "%s_bucket{", family.name);
            if (family.label != NULL) {
                fprintf(out, "%s=\"%s\",", family.label, family.values[i]);
            }
            if (bucket < LD_BUCKETS) {
                fprintf(out, "le=\"%.7g\"} %" PRIu64 "\n", (1 << bucket) / (of_time ? 1e6 : 1),
                        count);
            } else {
                fprintf(out, "le=\"+Inf\"} %" PRIu64 "\n", count);
            }
        }
        name_member(out, family, "_sum", i);
        fprintf(out, " %.15g\n", (double)histograms[i].sum / (of_time ? 1e9 : 1));
        name_member(out, family, "_count", i);
        fprintf(out, " %" PRIu64 "\n", count);
    }
}

static void write_traffic(const struct ld_metrics *metrics, FILE *out) {
    write_counters(out, ONE("logitd_tokens_total", "Tokens answered."), &metrics->tokens);
    write_counters(out,
                   BY("logitd_rows_total", "Rows of logits answered or refused.", "transport",
                      transport_names),
                   metrics->rows);
    write_counters(out,
                   ONE("logitd_sparse_resends_total", "Sparse rows that were asked for whole."),
                   &metrics->errors[LD_WHOLE_ROW_NEEDED]);
    write_counters(out, ONE("logitd_sequences_opened_total", "Sequences opened or forked."),
                   &metrics->opens);
    write_counters(out,
                   (struct family){"logitd_errors_total", "Rows, commands and steps refused.",
                                   "code", code_names + 1, LD_CODE_COUNT - 1},
                   metrics->errors + 1);
    write_counters(
        out, BY("logitd_calls_ended_total", "gRPC calls that have ended.", "status", status_names),
        metrics->calls);
    write_counters(out, ONE("logitd_received_bytes_total", "Bytes in requests."),
                   &metrics->received_bytes);
    write_counters(out, ONE("logitd_sent_bytes_total", "Bytes in replies."), &metrics->sent_bytes);
}

static void write_timings(const struct ld_metrics *metrics, FILE *out) {
    write_histograms(out, ONE("logitd_batch_rows", "Rows started in one turn of the loop."),
                     &metrics->batch_size, false);
    write_histograms(
        out, BY("logitd_queue_seconds", "An operation's wait for a thread.", "pool", lane_names),
        metrics->queue_time, true);
    write_histograms(
        out, BY("logitd_work_seconds", "An operation's time on a thread.", "pool", lane_names),
        metrics->work_time, true);
    write_histograms(out,
                     ONE("logitd_request_seconds", "From reading a request to its last reply."),
                     &metrics->request_time, true);
}

static void write_state(const struct ld_gauges *gauges, FILE *out) {
    static const char *const use_names[] = {"heap", "cache", "queued", "shared"};
    declare(out, ONE("logitd_info", "The version and the kernel set."), "gauge");
    fprintf(out, "logitd_info{version=\"%s\",simd=\"%s\"} 1\n", gauges->version, gauges->simd);
    write_gauges(out, ONE("logitd_ready", "0 once the service drains."), &(size_t){gauges->ready});
    write_gauges(out, ONE("logitd_threads", "The size of the sampling pool."), &gauges->threads);
    write_gauges(out, ONE("logitd_calls", "Open gRPC calls."), &gauges->calls);
    write_gauges(out, ONE("logitd_sequences", "Open sequences."), &gauges->sequences);
    write_gauges(out, ONE("logitd_operations", "Rows and commands that wait for a thread or run."),
                 &gauges->operations);
    write_gauges(out, ONE("logitd_memory_budget_bytes", "The memory budget."), &gauges->budget);
    write_gauges(
        out, ONE("logitd_memory_admission_bytes", "The heap size at which new work is refused."),
        &gauges->heap_for_new_work);
    write_gauges(out,
                 BY("logitd_memory_bytes", "Memory in use. The cache is part of the heap.", "use",
                    use_names),
                 (size_t[]){gauges->heap, gauges->cache, gauges->queued, gauges->shared_memory});
    write_counters(out, BY("logitd_cache_hits_total", "Found in the cache.", "cache", cache_names),
                   gauges->cache_counts.hits);
    write_counters(out,
                   BY("logitd_cache_misses_total", "Not found in the cache.", "cache", cache_names),
                   gauges->cache_counts.misses);
}

static void write_process(FILE *out) {
    size_t resident;
    if (uv_resident_set_memory(&resident) == 0) {
        write_gauges(out, ONE("process_resident_memory_bytes", "Resident memory."), &resident);
    }
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    declare(out, ONE("process_cpu_seconds_total", "User and system time."), "counter");
    fprintf(out, "process_cpu_seconds_total %.6f\n",
            (double)time.tv_sec + (double)time.tv_nsec / 1e9);
}

void ld_metrics_write(const struct ld_metrics *metrics, const struct ld_gauges *gauges, FILE *out) {
    write_traffic(metrics, out);
    write_timings(metrics, out);
    write_state(gauges, out);
    write_process(out);
}
