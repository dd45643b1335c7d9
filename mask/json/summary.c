#include "mask/json/summary.h"

/* A remainder can be multiplied by ten and take a digit. */
#define MODULUS_LIMIT UINT64_C(1000000000000000000)

/* In place of a remainder: a digit finer than the step was not 0. */
#define NO_MULTIPLE UINT64_MAX

/* Where zero is ruled out, a longer exponent could still round to it in a reader's double. */
enum {
    EXPONENT_DIGITS_WITHOUT_ZERO = 2
};

/* Enough for many multiples of any step. */
enum {
    SPARE_DIGITS = 40
};

/* ---- Rules ---- */

static const struct ld_bound *bound_of(const struct ld_numbers *numbers, size_t side) {
    return side == 0 ? &numbers->low : &numbers->high;
}

static uint32_t whole_digits(struct ld_decimal value) {
    return ld_decimal_magnitude(value) > 1 ? (uint32_t)ld_decimal_magnitude(value) : 1;
}

static void include_place(struct ld_number_rules *rules, int32_t exponent) {
    if (exponent < 0 && (uint32_t)-exponent > rules->places) {
        rules->places = (uint32_t)-exponent;
    }
}

static void add_step(struct ld_number_rules *rules, struct ld_divisor step) {
    rules->steps[rules->step_count++] = step;
    rules->exponent_digits = 0;
    include_place(rules, step.exponent);
}

/* What the digits down to the step's last place, or to the point if that is further, must be a
 * multiple of. It is 0 when too large. */
static uint64_t modulus_of(struct ld_divisor step) {
    uint64_t modulus = step.factor;
    for (int32_t place = 0; place < step.exponent && modulus < MODULUS_LIMIT; place++) {
        modulus *= 10;
    }
    return modulus < MODULUS_LIMIT ? modulus : 0;
}

/* Where digits are summed into a remainder, almost every new digit is a new state. An endless run
 * of them is cut short by bounds far beyond the schema's own numbers. */
static void limit_size(struct ld_number_rules *rules) {
    uint32_t digits = 0;
    for (uint32_t i = 0; i < rules->step_count; i++) {
        struct ld_divisor step = rules->steps[i];
        uint32_t wanted = SPARE_DIGITS + (step.exponent > 0 ? (uint32_t)step.exponent : 0);
        digits = modulus_of(step) != 1 && wanted > digits ? wanted : digits;
    }
    if (digits > 0) {
        digits += rules->whole_digits;
        struct ld_decimal size = ld_decimal_make(false, ld_bytes_of("1"), (int32_t)digits);
        struct ld_numbers *numbers = &rules->numbers;
        numbers->low = ld_bound_higher(numbers->low,
                                       (struct ld_bound){LD_BOUND_OPEN, ld_decimal_negate(size)});
        numbers->high = ld_bound_lower(numbers->high, (struct ld_bound){LD_BOUND_OPEN, size});
        rules->whole_digits = digits + 1;
    }
}

/* An exponent is allowed where it cannot take a member out of the set. Anywhere else it would let a
 * model begin with digits that it could only make good by scaling them. */
struct ld_number_rules ld_number_rules_of(const struct ld_numbers *numbers) {
    bool has_zero = ld_numbers_contain(numbers, (struct ld_decimal){0});
    struct ld_number_rules rules = {*numbers, !ld_numbers_are_integers(numbers),
                                    .exponent_digits =
                                        has_zero ? LD_UNBOUNDED : EXPONENT_DIGITS_WITHOUT_ZERO};
    for (size_t side = 0; side < 2; side++) {
        const struct ld_bound *bound = bound_of(numbers, side);
        if (bound->kind != LD_BOUND_NONE) {
            uint32_t digits = whole_digits(bound->value);
            rules.whole_digits = digits > rules.whole_digits ? digits : rules.whole_digits;
            include_place(&rules, bound->value.exponent);
            rules.exponent_digits *= bound->value.count == 0 && rules.has_fraction;
        }
    }
    if (numbers->step.factor != 0) {
        add_step(&rules, numbers->step);
    }
    for (uint32_t i = 0; i < numbers->avoided_count; i++) {
        add_step(&rules, numbers->avoided[i]);
    }
    limit_size(&rules);
    return rules;
}

struct ld_key ld_number_rules_key(const struct ld_number_rules *rules) {
    int64_t flags[] = {rules->has_fraction, rules->numbers.avoided_count, rules->step_count};
    struct ld_key key = ld_key_of(flags, sizeof flags);
    for (size_t side = 0; side < 2; side++) {
        const struct ld_bound *bound = bound_of(&rules->numbers, side);
        if (bound->kind != LD_BOUND_NONE) {
            int64_t words[] = {(int64_t)side, bound->kind, bound->value.negative,
                               bound->value.exponent};
            key = ld_key_with_bytes(key, words, sizeof words);
            key = ld_key_with_bytes(key, bound->value.digits, bound->value.count);
        }
    }
    for (uint32_t i = 0; i < rules->step_count; i++) {
        key = ld_key_with(ld_key_with(key, rules->steps[i].factor),
                          (uint32_t)rules->steps[i].exponent);
    }
    return key;
}

/* ---- Digits ---- */

static void update_remainders(struct ld_summary *summary, int32_t place, int digit) {
    for (uint32_t i = 0; i < summary->rules->step_count; i++) {
        struct ld_divisor step = summary->rules->steps[i];
        uint64_t *remainder = &summary->remainders[i];
        uint64_t modulus = modulus_of(step);
        if (place < 0 && place < step.exponent) {
            *remainder = digit == 0 ? *remainder : NO_MULTIPLE;
        } else if (modulus != 0) {
            *remainder = (*remainder * 10 + (uint64_t)digit) % modulus;
        } else {
            summary->digits = ld_key_with(summary->digits, (uint64_t)digit);
        }
    }
}

static int8_t compare(int64_t a, int64_t b) {
    return (int8_t)((a > b) - (a < b));
}

static void read_whole_digit(struct ld_summary *summary, int digit) {
    const struct ld_number_rules *rules = summary->rules;
    summary->count += summary->count <= rules->whole_digits;
    for (size_t side = 0; side < 2; side++) {
        const struct ld_bound *bound = bound_of(&rules->numbers, side);
        int32_t place = (int32_t)whole_digits(bound->value) - (int32_t)summary->count;
        if (bound->kind == LD_BOUND_NONE || place < 0) {
            summary->orders[side] = 1;
        } else if (summary->orders[side] == 0) {
            summary->orders[side] = compare(digit, ld_decimal_digit(bound->value, place));
        }
    }
    update_remainders(summary, 0, digit);
}

static void read_point(struct ld_summary *summary) {
    for (size_t side = 0; side < 2; side++) {
        if (summary->count < whole_digits(bound_of(&summary->rules->numbers, side)->value)) {
            summary->orders[side] = -1;
        }
    }
    summary->count = 0;
}

static void read_fraction_digit(struct ld_summary *summary, int digit) {
    const struct ld_number_rules *rules = summary->rules;
    int32_t place = -(int32_t)summary->count - 1;
    for (size_t side = 0; side < 2; side++) {
        if (summary->orders[side] == 0) {
            struct ld_decimal value = bound_of(&rules->numbers, side)->value;
            summary->orders[side] = compare(digit, ld_decimal_digit(value, place));
        }
    }
    update_remainders(summary, place, digit);
    bool matters = summary->orders[0] == 0 || summary->orders[1] == 0 || rules->step_count > 0;
    summary->count = matters ? summary->count + (summary->count < rules->places) : 0;
}

static bool read_digit(struct ld_summary *summary, int digit) {
    switch (summary->part) {
    case LD_PART_ZERO:
        return false;
    case LD_PART_NOTHING:
    case LD_PART_MINUS:
    case LD_PART_WHOLE:
        summary->part = digit == 0 && summary->part != LD_PART_WHOLE ? LD_PART_ZERO : LD_PART_WHOLE;
        read_whole_digit(summary, digit);
        return true;
    case LD_PART_POINT:
    case LD_PART_FRACTION:
        summary->part = LD_PART_FRACTION;
        read_fraction_digit(summary, digit);
        return true;
    default:
        summary->part = LD_PART_EXPONENT;
        summary->count += summary->rules->exponent_digits != LD_UNBOUNDED;
        return summary->count <= summary->rules->exponent_digits;
    }
}

/* ---- Bytes ---- */

static bool takes_point(const struct ld_summary *summary) {
    return summary->rules->has_fraction &&
           (summary->part == LD_PART_ZERO || summary->part == LD_PART_WHOLE);
}

static bool takes_exponent(const struct ld_summary *summary) {
    return summary->rules->exponent_digits > 0 && summary->part < LD_PART_E &&
           ld_summary_may_end(summary);
}

bool ld_summary_read(struct ld_summary *summary, uint8_t byte) {
    if (byte >= '0' && byte <= '9') {
        return read_digit(summary, byte - '0');
    }
    if (byte == '.' && takes_point(summary)) {
        read_point(summary);
        summary->part = LD_PART_POINT;
    } else if ((byte == 'e' || byte == 'E') && takes_exponent(summary)) {
        *summary =
            (struct ld_summary){summary->rules, .part = LD_PART_E, .negative = summary->negative};
    } else if ((byte == '-' || byte == '+') && summary->part == LD_PART_E) {
        summary->part = LD_PART_EXPONENT_SIGN;
    } else if (byte == '-' && summary->part == LD_PART_NOTHING) {
        summary->part = LD_PART_MINUS;
        summary->negative = true;
    } else {
        return false;
    }
    return true;
}

void ld_summary_next_bytes(const struct ld_summary *summary, struct ld_byte_set *bytes) {
    ld_byte_set_add_range(bytes, '0', '9');
    if (takes_point(summary)) {
        ld_byte_set_add(bytes, '.');
    }
    if (takes_exponent(summary)) {
        ld_byte_set_add(bytes, 'e');
        ld_byte_set_add(bytes, 'E');
    }
    if (summary->part == LD_PART_NOTHING || summary->part == LD_PART_E) {
        ld_byte_set_add(bytes, '-');
        ld_byte_set_add(bytes, '+');
    }
}
