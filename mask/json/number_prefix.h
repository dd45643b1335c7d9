/* What the start of a number can still become: whether it leads to a member of its shape, and how
 * far away that is. */
#pragma once

#include "mask/guide.h"
#include "mask/json/summary.h"

/* The record of a number's state starts with this. */
struct ld_number_prefix {
    struct ld_summary summary;
    bool is_alive;
    bool is_complete;
    struct ld_bytes digits; /* of the first text, without its sign, point and exponent */
};

/* Fills in all but the summary, which is that of `before` after the byte. */
void ld_number_prefix_judge(struct ld_json_machine *machine, struct ld_number_prefix *state,
                            const struct ld_number_prefix *before, uint8_t byte);

/* Those that make a member of the digits. */
struct ld_exponents ld_number_prefix_exponents(struct ld_json_machine *machine,
                                               const struct ld_number_prefix *state);

/* Whether an integer is still valid when ".0" makes a reader take it for a double. */
bool ld_number_prefix_stays_valid_as_float(const struct ld_number_prefix *state);

/* ---- Estimates, for a state of number.h ---- */

/* In the whole part of a number, the fewest further digits there with which it can be a member
 * without an exponent. It is negative in any other part, and where there is no such member. */
int32_t ld_number_whole_digits_left(struct ld_json_machine *machine, ld_state state);
/* Under a step, the digit that mostly starts the way there, where that has `left` digits. */
uint8_t ld_number_next_whole_digit(const struct ld_json_machine *machine, ld_state state,
                                   int32_t left);
/* Enough bytes to end at a multiple in scientific notation, or, past the whole part, in a fraction.
 * It is negative if there is no step or no such way. */
int32_t ld_number_bytes_to_multiple(struct ld_json_machine *machine, ld_state state);
/* The way to end a multiple in scientific notation (rounding.h) or one that is divided
 * (quotients.h), where each further digit leads to a state of its own, so that a search would be
 * wide. False in any other state. */
bool ld_number_estimate_scaled(struct ld_json_machine *machine, ld_state state,
                               struct ld_estimate *estimate);

/* True only if more doubles start so than any array has items. It takes any state. */
bool ld_number_is_ample(const struct ld_json_machine *machine, ld_state state);
