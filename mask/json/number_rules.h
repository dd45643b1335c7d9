/* Which members of a set of numbers may be written, and how.
 *
 * A reader takes a number for the nearest double, and that must be valid too. So the set is cut to
 * the finite doubles, and an open bound moves in to the next one: x < 1 becomes
 * x <= 0.9999999999999999. Rounding keeps order, so nothing else can round out of the bounds.
 *
 * - A minus sign is allowed if a negative number is valid, and in `-0.0`.
 * - There are up to 308 digits before the point and 24 after it, or more if the schema's own
 *   numbers need it.
 * - A fraction is allowed if a number that is not whole is valid. An integer of up to 16 digits may
 *   end in `.0`.
 * - An exponent, of up to three digits, is allowed if a number that is not whole is valid, or the
 *   schema writes it as a float. Integers may be in scientific notation if some reach 10^16.
 * - With `narrow`, 0 has no sign of its own, an integer has no point or exponent, and no number has
 *   an exponent under a `multipleOf` or a bound other than 0.
 *
 * With a point or an exponent, an integer is read as a double, which must keep to a `multipleOf`
 * below 10^16 too: 1e+23 is no multiple of 5. A schema's integers have neither where its reader
 * would refuse that: in a structural tag, or if an `integer` in it is of draft 4, has a `format`
 * such as `int32` or `uint8`, or comes from a Pydantic class.
 *
 * Digits that only an exponent can make valid must be in scientific notation: under a `maximum` of
 * 1, `3e-4` is allowed and `30e-5` is not. For a constant, an integer or a multiple, such a number
 * must also be below 0.01 or reach 10^16, as it does where a writer uses an exponent. So 1.5 may
 * start an integer if 1.5e+21 is valid, but not under a `maximum` of 100.
 *
 * Where integers are ruled out, a number is below 10^14 and has up to 17 significant digits. It has
 * only 15 if those after its point are then all 0 or all 9, since more might round to an integer.
 * That is lifted where a bound has over 13 digits, or no number is so small.
 *
 * Under the format "float-multiple", a number has no exponent and up to 15 digits (quotients.h).
 *
 * Under `uniqueItems`, numbers that round to one double are equal, except in a plain range of
 * integers. In a schema with unique objects, arrays or fractions, a fraction has at most 17
 * significant digits, and 0 has no exponent. */
#pragma once

#include "base/key.h"
#include "mask/json/machine.h"

/* The least size that does not round to 0. */
#define LD_SMALLEST_NUMBER ((struct ld_decimal){(const uint8_t *)"3", 1, -324, false})

/* 2^53. Up to twice that, the doubles above it are the even integers. */
#define LD_LAST_DENSE_INTEGER                                                                      \
    ((struct ld_decimal){(const uint8_t *)"9007199254740992", 16, 0, false})

#define LD_LEAST_HUGE_NUMBER ((struct ld_decimal){(const uint8_t *)"1", 1, 16, false})

enum {
    LD_MAX_THRESHOLDS = 5,
    LD_DOUBLE_DIGITS = 17,
    LD_SURE_DIGITS = 15,    /* which any double keeps */
    LD_HUGE_MAGNITUDE = 17, /* of 10^16, from which Python writes an exponent */
};

static inline uint64_t ld_power_of_10(uint32_t exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent--) {
        power *= 10;
    }
    return power;
}

/* It points into itself, so it is not copied. */
struct ld_number_rules {
    struct ld_numbers members;
    struct ld_numbers plain;  /* those with few enough digits before the point */
    struct ld_numbers floats; /* those that stay in bounds if a reader takes them for doubles */
    uint32_t most_whole_digits;
    uint32_t most_places;      /* after the point */
    uint32_t most_significant; /* no digit follows the point once so many are significant */
    bool scales_zero;          /* 0 may have an exponent too */
    bool signs_zero; /* 0 may be -0.0, as Python writes a float, even if no member is negative */
    bool has_fraction;
    bool has_point_zero;   /* without fractions, 2 may yet be 2.0, as Python writes a whole float */
    bool has_exponent;     /* the members then have both bounds */
    bool rounds_off_steps; /* they are integers, whose doubles may not keep to the steps */
    bool avoids_integers;  /* as doubles too */
    bool is_divided;       /* see quotients.h */
    uint32_t step_count;
    struct ld_divisor steps[1 + LD_MAX_AVOIDED_STEPS]; /* those to keep to and to avoid alike */
    uint32_t threshold_count;
    struct ld_decimal thresholds[LD_MAX_THRESHOLDS]; /* the numbers that digits are compared with */
    uint8_t bound_digits[4][LD_DOUBLE_DIGITS];
};

void ld_number_rules_init(struct ld_number_rules *rules, const struct ld_shape *shape,
                          const struct ld_json_machine *machine);

/* Whether some member has LD_HUGE_MAGNITUDE or more. */
bool ld_has_huge_numbers(const struct ld_numbers *numbers);

/* Whether a double holds an integer that is below 10^16 in size. */
bool ld_is_exact_as_double(struct ld_decimal integer);

/* Equal only for equal sets that are spelt alike. */
struct ld_key ld_number_rules_key(const struct ld_number_rules *rules);
