/* The Gumbel noise of the race, as docs/reference/sampling.md defines it.
 *
 * Noise is -ln of an exponential arrival time. Each group of tokens has a leader that arrives
 * first, so one random number bounds the noise of the whole group, and most groups are dismissed
 * without another.
 *
 * Arrival times made this way are independent standard exponentials: the least of 256 has rate 256
 * and is equally likely to be any of them, and the rest, having no memory, wait afresh. The
 * logarithm is logitd's own, and right to within a few units in the last place. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

#include "sampling/elementary.h"
#include "sampling/number.h"

#define LD_GROUP 256

struct ld_noise {
    uint64_t seed;
    uint32_t position;
    uint32_t index;
};

enum ld_stream {
    LD_STREAM_GROUPS,
    LD_STREAM_TOKENS,
};

struct ld_random {
    double uniform; /* strictly between 0 and 1 */
    uint32_t word;
};

LD_INLINE double ld_uniform(uint32_t high, uint32_t low) {
    return ((double)((int64_t)high << 20 | low >> 12) + 0.5) * 0x1p-52;
}

LD_INLINE philox4x32_ctr_t ld_random_words(struct ld_noise noise, enum ld_stream stream,
                                           uint32_t member) {
    philox4x32_ctr_t counter = {{member, (uint32_t)stream, noise.position, noise.index}};
    philox4x32_key_t key = {{(uint32_t)noise.seed, (uint32_t)(noise.seed >> 32)}};
    return philox4x32(counter, key);
}

LD_INLINE struct ld_random ld_random(struct ld_noise noise, enum ld_stream stream,
                                     uint32_t member) {
    philox4x32_ctr_t words = ld_random_words(noise, stream, member);
    struct ld_random random = {ld_uniform(words.v[0], words.v[1]), words.v[2]};
    return random;
}

LD_INLINE double ld_wait(double uniform) {
    return -ld_log(uniform);
}

/* Never more than ld_wait, and close to it where it is short. */
LD_INLINE double ld_least_wait(double uniform) {
    return 1 - uniform;
}

LD_INLINE double ld_noise_of(double arrival) {
    return -ld_log(arrival);
}

/* Above ld_noise_of by up to 0.06, and by more than any rounding of it or of a score that it could
 * decide. The bits of a float, read as an integer, are a chord below its binary logarithm. */
LD_INLINE double ld_most_noise(double arrival) {
    int64_t chord = (int64_t)ld_double_bits(arrival) - (int64_t)ld_double_bits(1);
    return (double)chord * (-LD_LN_2 * 0x1p-52) + 1e-9;
}
