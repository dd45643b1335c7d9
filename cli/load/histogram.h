/* Durations in constant memory, each to within 1%. */
#pragma once

#include <stdint.h>

enum {
    LD_HISTOGRAM_PRECISION = 7, /* bits that are kept after the leading one */
    LD_HISTOGRAM_BUCKETS = (64 - LD_HISTOGRAM_PRECISION + 1) << LD_HISTOGRAM_PRECISION,
};

/* All zeros is empty. Times are in nanoseconds. */
struct ld_histogram {
    uint64_t count;
    uint64_t largest;
    uint64_t buckets[LD_HISTOGRAM_BUCKETS];
};

void ld_histogram_add(struct ld_histogram *histogram, uint64_t time);
void ld_histogram_merge(struct ld_histogram *into, const struct ld_histogram *from);
/* The least time that `fraction` of them do not exceed, rounded up; 0 when there are none. */
uint64_t ld_histogram_quantile(const struct ld_histogram *histogram, double fraction);
