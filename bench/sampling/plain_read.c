/* Reads a row, in several places abreast, and does nothing else: the limit for any sampler. */
#include <stdlib.h>
#include <string.h>

#include "bench/sampling/contender.h"
#include "sampling/cpu/kernels/kernels.h"

/* A vector wider than the registers would be kept in memory, which is slower than the read. */
typedef uint32_t vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

static void *open_reader(const struct workload *workload) {
    size_t *row_size = must_have(malloc(sizeof *row_size));
    *row_size = workload->width * ld_format_size(workload->format);
    return row_size;
}

static uint32_t read_row(void *state, const void *logits) {
    size_t row_size = *(size_t *)state;
    vector seen = {0};
    size_t stride = row_size / sizeof seen / LD_ABREAST * sizeof seen;
#pragma GCC unroll 2
    for (size_t at = 0; at < stride; at += sizeof seen) {
#pragma GCC unroll 8
        for (size_t each = 0; each < LD_ABREAST; each++) {
            vector next;
            memcpy(&next, (const char *)logits + at + each * stride, sizeof next);
            seen ^= next;
        }
    }
    uint32_t digest = 0;
    for (size_t i = 0; i < sizeof seen / sizeof digest; i++) {
        digest ^= seen[i];
    }
    return digest;
}

const struct contender plain_read_contender = {open_reader, read_row, free};
