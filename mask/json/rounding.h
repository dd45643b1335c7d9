/* Integers in scientific notation, under a `multipleOf`.
 *
 * A reader takes such a number for a double, which past 2^53 may be another integer: 1e+22 is a
 * multiple of 5, but 1e+23 is read as 99999999999999991611392. No remainder foretells that, so the
 * multiples that start with a mantissa are tried in turn.
 *
 * A mantissa is an integer of LD_DOUBLE_DIGITS digits, so that of 1.5e+21 is 15 and fifteen zeros.
 */
#pragma once

#include "mask/json/number_rules.h"

/* What 1 counts for as the mantissa's last digit, when that has so many. */
uint64_t ld_mantissa_unit(uint32_t digit_count);

/* Whether the double that is nearest to a member keeps to the steps, as the member does. */
bool ld_rounds_to_multiple(const struct ld_number_rules *rules, uint64_t mantissa,
                           int32_t magnitude, struct ld_meter *meter);

struct ld_mantissas {
    uint64_t first;
    uint64_t end;
    bool negative;
};

/* Whether one of the first few multiples among them is such a member. At LD_HUGE_MAGNITUDE one in
 * sixteen is itself a double, so there a few are as good as all. */
bool ld_some_round_to_multiple(const struct ld_number_rules *rules, struct ld_mantissas mantissas,
                               int32_t magnitude, struct ld_meter *meter);
