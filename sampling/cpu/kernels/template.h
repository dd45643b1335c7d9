/* Every kernel, written once. The file of an instruction set defines KERNELS (the table's name),
 * LANES, the vector types `floats`, `words` and `flags`, and the operations below, then includes
 * this.
 *
 *     fused(a, b, c)       a * b + c, rounded once
 *     larger(a, b)         by lane; NaN if b is, and either operand if only a is
 *     at_least(a, b)       flags of a >= b
 *     unordered(a, b)      flags of the lanes where either is NaN
 *     flags_of(bits, n)    lane i takes bit n + i
 *     bits_of(flags)       bit i takes lane i
 *     choose(flags, a, b)  a where the flag is set, else b
 *     largest(a)           across lanes
 *     total(a)             across lanes: adds the upper half to the lower, and repeats
 *     load_f16(at), load_bf16(at)
 *
 * All sets give the same bits because every operation is one of IEEE 754's, in a fixed order. */

#include <float.h>
#include <math.h>
#include <string.h>

#include "sampling/cpu/kernels/kernels.h"

#define STRIPE_VECTORS (LD_STRIPE / LANES)
#define UNROLLED _Pragma("GCC unroll 16")
/* For loops that would spill their vectors to the stack if they were unrolled. */
#define ROLLED _Pragma("GCC unroll 1")
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

static inline floats splat(float value) {
    return value - (floats){0};
}

static inline floats load_f32(const void *at) {
    floats vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

static inline floats load(const void *logits, size_t index) {
    return load_f32((const char *)logits + index * sizeof(float));
}

static inline void store(float *at, floats vector) {
    memcpy(at, &vector, sizeof vector);
}

static inline float stripe_total(floats sums[STRIPE_VECTORS]) {
    for (size_t half = STRIPE_VECTORS / 2; half > 0; half /= 2) {
        for (size_t i = 0; i < half; i++) {
            sums[i] += sums[i + half];
        }
    }
    return total(sums[0]);
}

/* Adds ld_weight of each logit to `sums`. NaN stays NaN. */
static inline floats add_weights(floats sums, floats logits, struct ld_weighing weighing) {
    const float polynomial[] = LD_EXP2_POLYNOMIAL;
    floats offsets = larger(splat(weighing.lowest_offset), logits - weighing.peak);
    floats rounded = fused(offsets, splat(weighing.scale), splat(LD_ROUNDER));
    floats r = fused(offsets, splat(weighing.scale), LD_ROUNDER - rounded);
    floats power = splat(polynomial[0]);
    UNROLLED
    for (size_t i = 1; i < LD_EXP2_TERMS; i++) {
        power = fused(power, r, splat(polynomial[i]));
    }
    return fused(power, (floats)((words)rounded << 23), sums);
}

/* The sum of ld_units over up to a block of weights, in two 21-bit digits. Adding a constant whose
 * last place is a digit's unit rounds to that unit, and leaves the digit in the low bits. */
struct digits {
    words high;
    words low;
};

#define HIGH_ROUNDER 0x1.8p2F
#define LOW_ROUNDER 0x1.8p-19F

static inline void add_units(struct digits *sum, floats weights) {
    floats high = weights + HIGH_ROUNDER;
    sum->high += (words)high;
    sum->low += (words)(weights - (high - HIGH_ROUNDER) + LOW_ROUNDER);
}

/* `count` weights were added, and as many constants. */
static inline uint64_t units_in(struct digits sum, size_t count) {
    uint32_t high = -(uint32_t)count * ld_float_bits(HIGH_ROUNDER);
    uint32_t low = -(uint32_t)count * ld_float_bits(LOW_ROUNDER);
    for (size_t lane = 0; lane < LANES; lane++) {
        high += sum.high[lane];
        low += sum.low[lane];
    }
    return ((uint64_t)high << LD_UNIT_BITS / 2) + (uint64_t)(int32_t)low;
}

static void widen_f16(const void *halves, float *out) {
    UNROLLED
    for (size_t i = 0; i < LD_BLOCK; i += LANES) {
        store(out + i, load_f16((const char *)halves + 2 * i));
    }
}

static void widen_bf16(const void *halves, float *out) {
    UNROLLED
    for (size_t i = 0; i < LD_BLOCK; i += LANES) {
        store(out + i, load_bf16((const char *)halves + 2 * i));
    }
}

static void blend(const uint32_t *bits, const void *if_set, const void *if_clear, float *out) {
    for (size_t first = 0; first < LD_BLOCK; first += 32) {
        uint32_t word = bits[first / 32];
        UNROLLED
        for (uint32_t bit = 0; bit < 32; bit += LANES) {
            size_t i = first + bit;
            store(out + i, choose(flags_of(word, bit), load(if_set, i), load(if_clear, i)));
        }
    }
}

/* Those that `bits` leaves out are -inf. Without `bits`, none is. */
static inline floats load_within(const uint32_t *bits, const void *block, size_t word,
                                 uint32_t bit) {
    floats vector = load(block, 32 * word + bit);
    return bits == NULL ? vector : choose(flags_of(bits[word], bit), vector, splat(-INFINITY));
}

struct climb {
    floats peaks;
    flags bad;
};

static inline struct climb climb_start(void) {
    return (struct climb){splat(-INFINITY), flags_of(0, 0)};
}

static inline void climb_on(struct climb *climb, floats one, floats other) {
    climb->peaks = larger(climb->peaks, larger(one, other));
    climb->bad |= unordered(one, other);
}

/* Adding 0 turns -0 into 0, since which of them is the larger depends on the order of lanes. */
static inline float climb_peak(struct climb climb) {
    return bits_of(climb.bad) != 0 ? NAN : largest(climb.peaks) + 0.0F;
}

ALWAYS_INLINE float find_peak(const uint32_t *bits, const void *block) {
    struct climb climb = climb_start();
    ROLLED
    for (size_t word = 0; word < LD_BLOCK_WORDS; word++) {
        UNROLLED
        for (uint32_t bit = 0; bit < 32; bit += 2 * LANES) {
            climb_on(&climb, load_within(bits, block, word, bit),
                     load_within(bits, block, word, bit + LANES));
        }
    }
    return climb_peak(climb);
}

static float peak(const void *block) {
    return find_peak(NULL, block);
}

__attribute__((nonnull)) static float peak_within(const uint32_t *bits, const void *block) {
    return find_peak(bits, block);
}

ALWAYS_INLINE void find_peaks(const void *const blocks[LD_ABREAST], size_t logit_size,
                              floats (*load_at)(const void *), float out[LD_ABREAST]) {
    struct climb climbs[LD_ABREAST];
    UNROLLED
    for (size_t each = 0; each < LD_ABREAST; each++) {
        climbs[each] = climb_start();
    }
    ROLLED
    for (size_t i = 0; i < LD_BLOCK; i += 2 * LANES) {
        UNROLLED
        for (size_t each = 0; each < LD_ABREAST; each++) {
            const char *at = (const char *)blocks[each] + i * logit_size;
            climb_on(&climbs[each], load_at(at), load_at(at + LANES * logit_size));
        }
    }
    UNROLLED
    for (size_t each = 0; each < LD_ABREAST; each++) {
        out[each] = climb_peak(climbs[each]);
    }
}

static void peaks_f32(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]) {
    find_peaks(blocks, sizeof(float), load_f32, out);
}

static void peaks_f16(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]) {
    find_peaks(blocks, sizeof(uint16_t), load_f16, out);
}

static void peaks_bf16(const void *const blocks[LD_ABREAST], float out[LD_ABREAST]) {
    find_peaks(blocks, sizeof(uint16_t), load_bf16, out);
}

static void block_mass(const void *block, const struct ld_weighing *weighing,
                       struct ld_block_mass *out) {
    floats sums[STRIPE_VECTORS] = {{0}};
    floats peaks = splat(-INFINITY);
    UNROLLED
    for (size_t i = 0; i < LD_BLOCK; i += LD_STRIPE) {
        UNROLLED
        for (size_t part = 0; part < STRIPE_VECTORS; part++) {
            floats vector = load(block, i + part * LANES);
            peaks = larger(peaks, vector);
            sums[part] = add_weights(sums[part], vector, *weighing);
        }
    }
    out->peak = largest(peaks) + 0.0F;
    out->mass = stripe_total(sums);
}

static uint64_t units(const void *block, const struct ld_weighing *weighing) {
    struct digits sum = {{0}, {0}};
    UNROLLED
    for (size_t i = 0; i < LD_BLOCK; i += LANES) {
        add_units(&sum, add_weights(splat(0), load(block, i), *weighing));
    }
    return units_in(sum, LD_BLOCK);
}

static void moment(const void *block, const struct ld_weighing *weighing, struct ld_moment *out) {
    floats sums[STRIPE_VECTORS] = {{0}};
    floats moments[STRIPE_VECTORS] = {{0}};
    for (size_t i = 0; i < LD_BLOCK; i += LD_STRIPE) {
        UNROLLED
        for (size_t part = 0; part < STRIPE_VECTORS; part++) {
            floats vector = load(block, i + part * LANES);
            floats offsets = larger(splat(weighing->lowest_offset), vector - weighing->peak);
            floats weights = add_weights(splat(0), vector, *weighing);
            sums[part] += weights;
            moments[part] += weights * (offsets * weighing->scale);
        }
    }
    *out = (struct ld_moment){stripe_total(sums), stripe_total(moments)};
}

static void powers(const void *block, float origin, struct ld_powers *out) {
    floats counts[STRIPE_VECTORS] = {{0}};
    floats sums[STRIPE_VECTORS] = {{0}};
    floats squares[STRIPE_VECTORS] = {{0}};
    for (size_t i = 0; i < LD_BLOCK; i += LD_STRIPE) {
        UNROLLED
        for (size_t part = 0; part < STRIPE_VECTORS; part++) {
            floats vector = load(block, i + part * LANES);
            flags counted = at_least(vector, splat(-FLT_MAX));
            floats offsets = choose(counted, vector - origin, splat(0));
            counts[part] += choose(counted, splat(1), splat(0));
            sums[part] += offsets;
            squares[part] += offsets * offsets;
        }
    }
    *out = (struct ld_powers){stripe_total(counts), stripe_total(sums), stripe_total(squares)};
}

/* Few logits of a block reach the floor, so they are marked in bits and then taken one by one. */
static uint32_t gather(const void *block, uint32_t first_token, float floor, float *logits,
                       uint32_t *tokens) {
    uint64_t marks[LD_BLOCK / 64];
    uint32_t marked_words = 0;
    UNROLLED
    for (size_t word = 0; word < LD_BLOCK / 64; word++) {
        marks[word] = 0;
        UNROLLED
        for (size_t i = 0; i < 64; i += LANES) {
            marks[word] |= (uint64_t)bits_of(at_least(load(block, 64 * word + i), splat(floor)))
                           << i;
        }
        marked_words |= (uint32_t)(marks[word] != 0) << word;
    }
    uint32_t count = 0;
    while (marked_words != 0) {
        uint32_t word = (uint32_t)__builtin_ctz(marked_words);
        uint32_t i = 64 * word + (uint32_t)__builtin_ctzll(marks[word]);
        marks[word] &= marks[word] - 1;
        marked_words &= marked_words - (marks[word] == 0);
        float logit;
        memcpy(&logit, (const char *)block + i * sizeof logit, sizeof logit);
        logits[count] = logit;
        tokens[count] = first_token + i;
        count += logit >= floor;
    }
    return count;
}

static void weigh(const float *logits, uint32_t count, struct ld_weighing weighing,
                  float *weights) {
    for (size_t i = 0; i < count; i += LANES) {
        store(weights + i, add_weights(splat(0), load(logits, i), weighing));
    }
}

ALWAYS_INLINE struct ld_split split_list(const float *logits, const float *weights, uint32_t count,
                                         float pivot) {
    floats negated_lowest = splat(-INFINITY);
    floats highest = splat(-INFINITY);
    floats counts = splat(0);
    uint64_t mass = 0;
    for (size_t first = 0, i = 0; i < count; first = i) {
        struct digits sum = {{0}, {0}};
        for (size_t end = i + LD_BLOCK < count ? i + LD_BLOCK : count; i < end; i += LANES) {
            floats vector = load(logits, i);
            flags above = at_least(vector, splat(pivot));
            if (weights != NULL) {
                add_units(&sum, choose(above, load(weights, i), splat(0)));
            } else {
                counts += choose(above, splat(1), splat(0));
            }
            negated_lowest = larger(negated_lowest, choose(above, -vector, splat(-INFINITY)));
            highest = larger(highest, choose(above, splat(-INFINITY), vector));
        }
        mass += weights != NULL ? units_in(sum, i - first) : 0;
    }
    return (struct ld_split){weights != NULL ? mass : (uint64_t)total(counts) << LD_UNIT_BITS,
                             -largest(negated_lowest), largest(highest)};
}

static struct ld_split split(const float *logits, const float *weights, uint32_t count,
                             float pivot) {
    return weights == NULL ? split_list(logits, NULL, count, pivot)
                           : split_list(logits, weights, count, pivot);
}

const struct ld_kernels KERNELS = {
    .widen_f16 = widen_f16,
    .widen_bf16 = widen_bf16,
    .blend = blend,
    .peak = peak,
    .peak_within = peak_within,
    .peaks_f32 = peaks_f32,
    .peaks_f16 = peaks_f16,
    .peaks_bf16 = peaks_bf16,
    .mass = block_mass,
    .units = units,
    .moment = moment,
    .powers = powers,
    .gather = gather,
    .weigh = weigh,
    .split = split,
};
