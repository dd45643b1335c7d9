/* What matters about the start of a number, for deciding how it may go on: how it compares with
 * each bound, and its remainder by each step. Counts stop where no rule can tell them apart, so a
 * set of numbers has finitely many summaries however long the text grows. */
#pragma once

#include "base/key.h"
#include "mask/json/machine.h"

/* How the members of a set are spelt, and how far their digits matter. */
struct ld_number_rules {
    struct ld_numbers numbers; /* those that can be spelt */
    bool has_fraction;
    uint32_t exponent_digits; /* the most; 0 for no exponent, or LD_UNBOUNDED */
    uint32_t whole_digits;    /* of the longer bound */
    uint32_t places;          /* after the point, of the finest bound or step */
    uint32_t step_count;
    struct ld_divisor steps[1 + LD_MAX_AVOIDED_STEPS]; /* those to keep to and to avoid alike */
};

struct ld_number_rules ld_number_rules_of(const struct ld_numbers *numbers);
/* Equal only for equal sets that are spelt alike. */
struct ld_key ld_number_rules_key(const struct ld_number_rules *rules);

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
};

/* It has no padding. {rules} is that of no text. */
struct ld_summary {
    const struct ld_number_rules *rules;
    struct ld_key digits; /* all of them, if some step is too large to have a remainder here */
    uint64_t remainders[1 + LD_MAX_AVOIDED_STEPS];
    uint32_t count; /* of the digits in this part */
    uint8_t part;
    bool negative;
    /* Of the digits against those of the low and the high bound: from their first digits in the
     * whole part, and by size after it. */
    int8_t orders[2];
};

/* False when JSON, or the spelling that the rules keep to, does not let the byte come next. */
bool ld_summary_read(struct ld_summary *summary, uint8_t byte);
void ld_summary_next_bytes(const struct ld_summary *summary, struct ld_byte_set *bytes);

/* Whether the text is a number, whatever its value. */
static inline bool ld_summary_may_end(const struct ld_summary *summary) {
    return summary->part == LD_PART_ZERO || summary->part == LD_PART_WHOLE ||
           summary->part == LD_PART_FRACTION || summary->part == LD_PART_EXPONENT;
}
