/* Multiples of a fraction, for a reader that divides doubles to check them, as Pydantic does.
 *
 * It allows an error of 1e-9, which past 2^23 is less than the gap between two doubles. So
 * 12345678.9 is a multiple of 0.01 and 12345678.91 may be none, and no remainder foretells which.
 * Most are, so the multiples that start with some digits are tried in turn.
 *
 * A number is counted here in units of the step's last place: 19.99 is 1999 under a step of 0.01.
 */
#pragma once

#include "mask/guide.h"
#include "mask/json/summary.h"

/* Cuts the members to those whose units a double holds. False, having changed nothing, if the step
 * is no fraction or no member would be left. */
bool ld_keep_divisible(struct ld_number_rules *rules);

/* These are for a summary whose digits start a member as a decimal. */

/* Whether the reader takes the digits as they stand. */
bool ld_is_divisible(const struct ld_summary *summary);
/* The way to a member that it takes, or LD_FAR. */
struct ld_estimate ld_way_to_divisible(const struct ld_summary *summary);
