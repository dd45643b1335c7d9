/* Which members of a set of numbers may be written, and how.
 *
 * A reader takes a number for the nearest double, and that must be valid too. So the set is cut to
 * the finite doubles, and an open bound moves in to the next one: x < 1 becomes
 * x <= 0.9999999999999999. Rounding keeps order, so nothing else can round out of the bounds.
 *
 * - A minus sign is allowed if a negative number is valid. In a range of fractions, `-0.0` is
 *   allowed too, wherever integers may end in `.0`.
 * - There are up to 64 more digits before the point than the schema's own numbers have, and 24
 *   after it, or more if those need it.
 * - A fraction is allowed if a number that is not whole is valid. An integer of up to 15 digits may
 *   end in `.0`.
 * - An exponent, of up to three digits, is allowed if a number that is not whole is valid, or the
 *   schema writes it as a float. With `narrow`, there must also be no `multipleOf` and no bound
 *   other than 0.
 *
 * A schema's integers have no `.0` where its reader would refuse that: in a structural tag, or if
 * an `integer` in it is of draft 4, has a `format` such as `int32` or `uint8`, or comes from a
 * Pydantic class.
 *
 * Digits that only an exponent can make valid must be in scientific notation: under a `maximum` of
 * 1, `3e-4` is allowed and `30e-5` is not. For a constant or a multiple, such a number must also be
 * below 0.01, unless all are above 10^16.
 *
 * Under `uniqueItems`, numbers that round to one double are equal. In a schema with unique objects,
 * arrays or fractions, a fraction has at most 17 significant digits, and 0 has no exponent. */
#pragma once

#include "base/key.h"
#include "mask/json/machine.h"

/* The least size that does not round to 0. */
#define LD_SMALLEST_NUMBER ((struct ld_decimal){(const uint8_t *)"3", 1, -324, false})

enum {
    LD_MAX_LANDMARKS = 3,
    LD_DOUBLE_DIGITS = 17,
};

/* It points into itself, so it is not copied. */
struct ld_number_rules {
    struct ld_numbers members;
    struct ld_numbers plain; /* those with few enough digits before the point */
    uint32_t most_places;    /* after the point */
                             /* No more digits follow the point once so many are significant. */
    uint32_t most_significant;
    bool scales_zero; /* 0 may have an exponent too */
    bool signs_zero;  /* 0 may be -0.0, as Python writes a float, even if no member is negative */
    bool has_fraction;
    bool has_point_zero; /* without fractions, 2 may yet be 2.0, as Python writes a whole float */
    bool has_exponent;   /* the members then have both bounds */
    uint32_t step_count;
    struct ld_divisor steps[1 + LD_MAX_AVOIDED_STEPS]; /* those to keep to and to avoid alike */
    uint32_t landmark_count;
    struct ld_decimal landmarks[LD_MAX_LANDMARKS]; /* the numbers that digits are compared with */
    uint8_t bound_digits[2][LD_DOUBLE_DIGITS];
};

void ld_number_rules_init(struct ld_number_rules *rules, const struct ld_shape *shape,
                          const struct ld_json_machine *machine);

/* Equal only for equal sets that are spelt alike. */
struct ld_key ld_number_rules_key(const struct ld_number_rules *rules);
