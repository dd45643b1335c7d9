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

struct ld_scaled {
    uint64_t mantissa;
    int32_t magnitude;
};

/* Whether the double that is nearest to a member keeps to the steps, as the member does. */
bool ld_rounds_to_multiple(const struct ld_number_rules *rules, struct ld_scaled member,
                           struct ld_meter *meter);

/* Such a member, of that sign and of LD_HUGE_MAGNITUDE or more, whose mantissa is from `first` to
 * before `end`; or all zeros. Only the first few multiples of each magnitude are tried. At the
 * least magnitude one in sixteen is itself a double, so there a few are as good as all. */
struct ld_scaled ld_find_rounded_multiple(const struct ld_number_rules *rules, bool negative,
                                          uint64_t first, uint64_t end, struct ld_meter *meter);
