#include "cli/load/histogram.h"

enum {
    STEPS = 1 << LD_HISTOGRAM_PRECISION /* buckets for each power of two */
};

static unsigned bucket_of(uint64_t time) {
    unsigned shift = (unsigned)(63 - LD_HISTOGRAM_PRECISION - __builtin_clzll(time | STEPS));
    return shift * STEPS + (unsigned)(time >> shift);
}

static uint64_t largest_in(unsigned bucket) {
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

void ld_histogram_add(struct ld_histogram *histogram, uint64_t time) {
    histogram->buckets[bucket_of(time)]++;
    histogram->count++;
    histogram->largest = time > histogram->largest ? time : histogram->largest;
}

void ld_histogram_merge(struct ld_histogram *into, const struct ld_histogram *from) {
    for (unsigned i = 0; i < LD_HISTOGRAM_BUCKETS; i++) {
        into->buckets[i] += from->buckets[i];
    }
    into->count += from->count;
    into->largest = from->largest > into->largest ? from->largest : into->largest;
}

uint64_t ld_histogram_quantile(const struct ld_histogram *histogram, double fraction) {
    unsigned bucket = 0;
    for (uint64_t seen = histogram->buckets[0];
         (double)seen < fraction * (double)histogram->count;) {
        seen += histogram->buckets[++bucket];
    }
    return largest_in(bucket) < histogram->largest ? largest_in(bucket) : histogram->largest;
}
