/* What matters about the start of a number, for deciding how it may go on: how many digits it has,
 * how they compare with those of each threshold, and their remainder by each step. Many texts share
 * a summary, and so a state: under a maximum of 50, "12.3" and "41.7" do. */
#pragma once

#include "mask/json/machine.h"
#include "mask/json/number_rules.h"

/* What was read last. */
enum ld_number_part {
    LD_PART_NOTHING,
    LD_PART_MINUS,
    LD_PART_ZERO, /* as the whole part */
    LD_PART_WHOLE,
    LD_PART_POINT,
    LD_PART_FRACTION,
    LD_PART_E,
    LD_PART_EXPONENT_SIGN,
    LD_PART_EXPONENT,
    LD_PART_INTEGER_POINT, /* the two bytes of ".0", where there are no fractions */
    LD_PART_INTEGER_ZERO,
};

#define LD_EXPONENT_DIGITS 3

/* Some integers in a row. All zeros is none. */
struct ld_exponents {
    int16_t first;
    int16_t end;
};

/* It has no padding. {rules} is that of no text. */
struct ld_summary {
    const struct ld_number_rules *rules;

    /* Before the exponent. Significant digits are those from the first that is not 0. */
    uint64_t remainders[1 + LD_MAX_AVOIDED_STEPS]; /* of those, without the zeros at their end */
    uint64_t units; /* only where the number is divided: its digits, up to the step's last place */
    uint32_t whole_digits;
    uint32_t places;
    uint32_t significant_digits;
    uint32_t last_zeros;              /* counted only where a step needs it */
    int8_t orders[LD_MAX_THRESHOLDS]; /* of the significant digits against each threshold's */
    bool negative;

    uint8_t part;

    /* Only where doubles may round off the steps. */
    bool is_odd;       /* of 16 digits */
    uint64_t mantissa; /* as in rounding.h, if an exponent may scale it */
    uint32_t exponent; /* so far */

    /* Only where integers are avoided. The first LD_SURE_DIGITS significant digits are so many, and
     * then a run of one digit, 0 or 9. */
    uint16_t before_run;
    uint16_t run_digit;

    /* In the exponent: for each count of further digits, those that make the number valid. Before
     * its sign, the first holds the valid exponents themselves. */
    struct ld_exponents endings[LD_EXPONENT_DIGITS + 1];
};

/* False when JSON, or the spelling that the rules keep to, does not let the byte come next. After
 * an 'e', the caller gives the exponents; at an integer's point, it checks that that is valid. */
bool ld_summary_read(struct ld_summary *summary, uint8_t byte);
void ld_summary_next_bytes(const struct ld_summary *summary, struct ld_byte_set *bytes);

/* Whether ".0" may follow an integer, as far as its length goes. */
static inline bool ld_takes_point_zero(const struct ld_number_rules *rules, uint32_t digits) {
    return rules->has_point_zero && digits < LD_HUGE_MAGNITUDE;
}

static inline bool ld_summary_has_room(const struct ld_summary *summary) {
    return summary->places < summary->rules->most_places &&
           summary->significant_digits < summary->rules->most_significant;
}

/* Whether a number of that magnitude may have so many significant digits, starting with these. */
static inline bool ld_summary_may_have(const struct ld_summary *summary, uint32_t digit_count,
                                       int32_t magnitude) {
    return !summary->rules->avoids_integers || digit_count <= LD_SURE_DIGITS ||
           magnitude < summary->before_run;
}

/* Whether the text is a number without an exponent, whatever its value. */
static inline bool ld_summary_is_plain(const struct ld_summary *summary) {
    return summary->part == LD_PART_ZERO || summary->part == LD_PART_WHOLE ||
           summary->part == LD_PART_FRACTION;
}
