#include "mask/json/quotients.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define TOLERANCE 1e-9
#define UNITS_END UINT64_C(1000000000000000) /* so that no two members are one double */

enum {
    MOST_TRIED_MULTIPLES = 64
};

static uint32_t places_of(const struct ld_numbers *numbers) {
    return (uint32_t)-numbers->step.exponent;
}

static bool divides(const struct ld_numbers *numbers, uint64_t units) {
    double scale = (double)ld_power_of_10(places_of(numbers));
    double number = (double)units / scale;
    double step = (double)numbers->step.factor / scale;
    double multiple = round(number / step) * step;
    return fabs(number - multiple) <= TOLERANCE;
}

static bool is_member(const struct ld_numbers *numbers, bool negative, uint64_t units) {
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, units);
    return ld_numbers_contain(
        numbers, ld_decimal_make(negative, ld_bytes_of(digits), numbers->step.exponent));
}

/* The units of the bound on one side of 0, rounded down; or 0, if it lies on the other. */
static uint64_t units_of(const struct ld_numbers *numbers, struct ld_bound bound, bool negative) {
    uint64_t units = 0;
    for (int32_t place = ld_decimal_magnitude(bound.value);
         bound.value.negative == negative && place-- > numbers->step.exponent;) {
        units = units * 10 + (uint64_t)ld_decimal_digit(bound.value, place);
    }
    return units;
}

/* The first member that divides, from `first` to before `end`; or UNITS_END. */
static uint64_t find(const struct ld_numbers *numbers, bool negative, uint64_t first,
                     uint64_t end) {
    uint64_t least = units_of(numbers, negative ? numbers->high : numbers->low, negative);
    uint64_t most = units_of(numbers, negative ? numbers->low : numbers->high, negative);
    uint64_t stride = numbers->step.factor;
    uint64_t units = ((first > least ? first : least) + stride - 1) / stride * stride;
    for (int i = 0; i < MOST_TRIED_MULTIPLES && units < end && units <= most;
         i++, units += stride) {
        if (divides(numbers, units) && is_member(numbers, negative, units)) {
            return units;
        }
    }
    return UNITS_END;
}

bool ld_keep_divisible(struct ld_number_rules *rules) {
    struct ld_numbers small = rules->members;
    if (small.step.exponent >= 0 || small.step.exponent <= -LD_SURE_DIGITS) {
        return false;
    }
    ld_numbers_keep_within(
        &small, LD_BOUND_OPEN,
        ld_decimal_make(false, ld_bytes_of("1"), LD_SURE_DIGITS + small.step.exponent));
    if (!ld_numbers_meet(&small, (struct ld_bound){0}, (struct ld_bound){0}) ||
        (find(&small, false, 0, UNITS_END) == UNITS_END &&
         find(&small, true, 0, UNITS_END) == UNITS_END)) {
        return false;
    }
    rules->members = small;
    return true;
}

/* What 1 counts for as the summary's last digit. */
static uint64_t unit_of(const struct ld_summary *summary) {
    uint32_t places = places_of(&summary->rules->members);
    return ld_power_of_10(summary->places < places ? places - summary->places : 0);
}

bool ld_is_divisible(const struct ld_summary *summary) {
    return divides(&summary->rules->members, summary->units * unit_of(summary));
}

/* The member with the fewest digits before the point, or UNITS_END. */
static uint64_t find_after(const struct ld_summary *summary) {
    const struct ld_numbers *members = &summary->rules->members;
    if (summary->part <= LD_PART_MINUS) {
        return find(members, summary->negative, 0, UNITS_END);
    }
    uint64_t found = UNITS_END;
    for (uint64_t unit = unit_of(summary); found == UNITS_END; unit *= 10) {
        found =
            find(members, summary->negative, summary->units * unit, (summary->units + 1) * unit);
        if (summary->part != LD_PART_WHOLE || summary->units * unit >= UNITS_END) {
            break;
        }
    }
    return found;
}

struct ld_estimate ld_way_to_divisible(const struct ld_summary *summary) {
    uint64_t units = find_after(summary);
    if (units == UNITS_END) {
        struct ld_summary minus = {summary->rules, .negative = true, .part = LD_PART_MINUS};
        return summary->part != LD_PART_NOTHING
                   ? (struct ld_estimate){.distance = LD_FAR}
                   : (struct ld_estimate){1 + ld_way_to_divisible(&minus).distance,
                                          LD_BYTE_MOVE('-')};
    }
    uint32_t places = places_of(&summary->rules->members);
    char text[2 * sizeof "18446744073709551615"];
    uint32_t size = (uint32_t)snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64,
                                       units / ld_power_of_10(places), (int)places,
                                       units % ld_power_of_10(places));
    uint32_t written = summary->whole_digits + (summary->part >= LD_PART_POINT) + summary->places;
    while (text[size - 1] == '0') {
        size--;
    }
    if (text[size - 1] == '.') {
        size = summary->part == LD_PART_POINT ? size + 1 : size - 1;
    }
    return size > written ? (struct ld_estimate){size - written, LD_BYTE_MOVE(text[written])}
                          : (struct ld_estimate){0};
}
