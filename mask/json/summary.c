#include "mask/json/summary.h"

#include "mask/json/rounding.h"

__extension__ typedef unsigned __int128 wide;

/* ---- Before the exponent ---- */

static bool needs_remainders(const struct ld_number_rules *rules) {
    struct ld_divisor first = rules->steps[0];
    bool is_any_integer = !rules->has_fraction && first.factor == 1 && first.exponent == 0;
    return rules->step_count > (is_any_integer ? 1 : 0);
}

static void update_remainders(struct ld_summary *summary, int digit) {
    if (digit == 0) {
        summary->last_zeros++;
        return;
    }
    for (uint32_t i = 0; i < summary->rules->step_count; i++) {
        uint64_t factor = summary->rules->steps[i].factor;
        wide remainder = summary->remainders[i];
        for (uint32_t zero = 0; zero < summary->last_zeros && remainder != 0; zero++) {
            remainder = remainder * 10 % factor;
        }
        summary->remainders[i] = (uint64_t)((remainder * 10 + (unsigned)digit) % factor);
    }
    summary->last_zeros = 0;
}

static void update_run(struct ld_summary *summary, int digit) {
    bool runs = digit == 0 || digit == 9;
    if (!runs || digit != summary->run_digit) {
        summary->before_run = (uint16_t)(summary->significant_digits - runs);
        summary->run_digit = runs ? (uint16_t)digit : 1;
    }
}

static void read_significant_digit(struct ld_summary *summary, int digit) {
    const struct ld_number_rules *rules = summary->rules;
    int32_t read = (int32_t)++summary->significant_digits;
    for (uint32_t i = 0; i < rules->threshold_count; i++) {
        struct ld_decimal threshold = rules->thresholds[i];
        int other = ld_decimal_digit(threshold, ld_decimal_magnitude(threshold) - read);
        if (summary->orders[i] == 0) {
            summary->orders[i] = (int8_t)((digit > other) - (digit < other));
        }
    }
    if (needs_remainders(rules) || (!rules->has_fraction && summary->part == LD_PART_FRACTION)) {
        update_remainders(summary, digit);
    }
    if (rules->avoids_integers && read <= LD_SURE_DIGITS) {
        update_run(summary, digit);
    }
}

/* Integers of two digits have no exponent, so what only that needs is forgotten. */
static void read_digit_of_integer(struct ld_summary *summary, int digit) {
    const struct ld_number_rules *rules = summary->rules;
    if (rules->rounds_off_steps) {
        summary->is_odd = summary->whole_digits == LD_HUGE_MAGNITUDE - 1 && digit % 2 == 1;
        summary->mantissa = summary->whole_digits == 1 ? (uint64_t)digit * ld_mantissa_unit(1) : 0;
    }
    for (uint32_t i = 0; i < rules->threshold_count && summary->whole_digits == 2; i++) {
        if (ld_decimal_magnitude(rules->thresholds[i]) > (int64_t)rules->most_whole_digits) {
            summary->orders[i] = 1;
        }
    }
}

static bool read_digit(struct ld_summary *summary, int digit) {
    if (summary->part == LD_PART_ZERO ||
        (summary->part >= LD_PART_POINT && !ld_summary_has_room(summary))) {
        return false;
    }
    if (summary->part >= LD_PART_POINT) {
        summary->part = LD_PART_FRACTION;
        summary->places++;
    } else {
        summary->part = digit == 0 && summary->part != LD_PART_WHOLE ? LD_PART_ZERO : LD_PART_WHOLE;
        summary->whole_digits++;
    }
    if (summary->rules->is_divided &&
        (int32_t)summary->places <= -summary->rules->members.step.exponent) {
        summary->units = summary->units * 10 + (uint64_t)digit;
    }
    if (digit != 0 || summary->significant_digits > 0) {
        read_significant_digit(summary, digit);
    }
    if (summary->part == LD_PART_WHOLE && !summary->rules->has_fraction) {
        read_digit_of_integer(summary, digit);
    } else if (summary->mantissa != 0) {
        summary->mantissa += (uint64_t)digit * ld_mantissa_unit(summary->significant_digits);
    }
    return true;
}

/* ---- The exponent ---- */

static const int powers[LD_EXPONENT_DIGITS + 1] = {1, 10, 100, 1000};

/* Those from `first` to before `end` that can be written in so many digits. */
static struct ld_exponents in_digits(int first, int end, int digit_count) {
    first = first > 0 ? first : 0;
    end = end < powers[digit_count] ? end : powers[digit_count];
    return first < end ? (struct ld_exponents){(int16_t)first, (int16_t)end}
                       : (struct ld_exponents){0};
}

static void read_exponent_sign(struct ld_summary *summary, bool negative) {
    struct ld_exponents valid = summary->endings[0];
    summary->part = LD_PART_EXPONENT_SIGN;
    summary->endings[0] = (struct ld_exponents){0};
    for (int count = 1; count <= LD_EXPONENT_DIGITS; count++) {
        summary->endings[count] = negative ? in_digits(1 - valid.end, 1 - valid.first, count)
                                           : in_digits(valid.first, valid.end, count);
    }
}

static void read_exponent_digit(struct ld_summary *summary, int digit) {
    if (summary->part == LD_PART_E) {
        read_exponent_sign(summary, false);
    }
    summary->part = LD_PART_EXPONENT;
    if (summary->mantissa != 0) {
        summary->exponent = summary->exponent * 10 + (uint32_t)digit;
    }
    for (int count = 0; count < LD_EXPONENT_DIGITS; count++) {
        struct ld_exponents longer = summary->endings[count + 1];
        int value = digit * powers[count];
        summary->endings[count] = in_digits(longer.first - value, longer.end - value, count);
    }
    summary->endings[LD_EXPONENT_DIGITS] = (struct ld_exponents){0};
}

/* ---- Bytes ---- */

static bool takes_point(const struct ld_summary *summary) {
    const struct ld_number_rules *rules = summary->rules;
    return (rules->has_fraction || ld_takes_point_zero(rules, summary->whole_digits)) &&
           (summary->part == LD_PART_ZERO || summary->part == LD_PART_WHOLE);
}

static bool takes_exponent(const struct ld_summary *summary) {
    return summary->rules->has_exponent && ld_summary_is_plain(summary) &&
           (summary->rules->has_fraction ||
            (summary->whole_digits == 1 && summary->significant_digits > 0));
}

bool ld_summary_read(struct ld_summary *summary, uint8_t byte) {
    if (summary->part >= LD_PART_INTEGER_POINT) {
        return summary->part++ == LD_PART_INTEGER_POINT && byte == '0';
    }
    bool is_digit = byte >= '0' && byte <= '9';
    if (is_digit && summary->part < LD_PART_E) {
        return read_digit(summary, byte - '0');
    }
    if (is_digit) {
        read_exponent_digit(summary, byte - '0');
    } else if (byte == '.' && takes_point(summary)) {
        if (summary->rules->has_fraction || takes_exponent(summary)) {
            summary->part = LD_PART_POINT;
        } else {
            *summary = (struct ld_summary){summary->rules, .part = LD_PART_INTEGER_POINT};
        }
    } else if ((byte == 'e' || byte == 'E') && takes_exponent(summary)) {
        *summary =
            (struct ld_summary){summary->rules, .mantissa = summary->mantissa, .part = LD_PART_E};
    } else if ((byte == '-' || byte == '+') && summary->part == LD_PART_E) {
        read_exponent_sign(summary, byte == '-');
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
