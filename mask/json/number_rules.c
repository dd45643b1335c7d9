#include "mask/json/number_rules.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "mask/json/quotients.h"

enum {
    SPARE_DIGITS = 64, /* before the point: enough for many multiples of any step */
    USUAL_PLACES = 24, /* JavaScript writes up to 22 before it turns to an exponent */
};

static const struct ld_bound no_bound = {.kind = LD_BOUND_NONE};

static uint32_t larger(uint32_t a, int64_t b) {
    return b > a ? (uint32_t)b : a;
}

/* ---- Doubles ---- */

/* Past a power of 2 doubles are twice as far apart, so digits that are rounded up may read back as
 * the size where the nearest do not. */
static bool reads_back(char *text, double size) {
    double reading = strtod(text, NULL);
    char *last = strrchr(text, 'e') - 1;
    if (reading < size && *last != '9') {
        ++*last;
        reading = strtod(text, NULL);
    }
    return reading == size;
}

/* The fewest digits that read back as the size. What stands for the point depends on the locale. */
static struct ld_decimal decimal_of(bool negative, double size, uint8_t digits[LD_DOUBLE_DIGITS]) {
    char text[48];
    int count = size < DBL_MIN ? 0 : DBL_DIG - 1;
    do {
        snprintf(text, sizeof text, "%.*e", count++, size);
    } while (count < LD_DOUBLE_DIGITS && !reads_back(text, size));
    const char *e = strrchr(text, 'e');
    digits[0] = (uint8_t)text[0];
    memcpy(digits + 1, e - (count - 1), (size_t)count - 1);
    int32_t exponent = (int32_t)strtol(e + 1, NULL, 10) - (count - 1);
    return ld_decimal_make(negative, (struct ld_bytes){digits, (size_t)count}, exponent);
}

/* A bound of 0 stays: see LD_SMALLEST_NUMBER. */
static struct ld_bound next_double(struct ld_bound bound, bool is_lower,
                                   uint8_t digits[LD_DOUBLE_DIGITS]) {
    if (bound.kind != LD_BOUND_OPEN || bound.value.count == 0) {
        return bound;
    }
    union {
        double value;
        uint64_t bits;
    } size = {ld_decimal_size(bound.value)};
    bool grows = is_lower != bound.value.negative;
    if (size.value >= DBL_MAX || (size.value == 0 && !grows)) {
        return bound;
    }
    size.bits = grows ? size.bits + 1 : size.bits - 1;
    return (struct ld_bound){LD_BOUND_CLOSED, decimal_of(bound.value.negative, size.value, digits)};
}

/* A bound on integers, moved in to a double as JSON writers spell it. */
static struct ld_bound float_bound(struct ld_bound bound, bool is_lower,
                                   uint8_t digits[LD_DOUBLE_DIGITS]) {
    double size = ld_decimal_magnitude(bound.value) > DBL_DIG ? ld_decimal_size(bound.value) : 0;
    if (size == 0 || size > DBL_MAX) {
        return bound;
    }
    struct ld_decimal rounded = decimal_of(bound.value.negative, size, digits);
    int order = ld_decimal_compare(rounded, bound.value);
    if (bound.kind == LD_BOUND_CLOSED && (is_lower ? order >= 0 : order <= 0)) {
        return (struct ld_bound){LD_BOUND_CLOSED, rounded};
    }
    return next_double((struct ld_bound){LD_BOUND_OPEN, bound.value}, is_lower, digits);
}

static void find_floats(struct ld_number_rules *rules, const struct ld_numbers *given) {
    struct ld_numbers *floats = &rules->floats;
    *floats = rules->members;
    if (ld_numbers_are_integers(given)) {
        floats->low =
            ld_bound_higher(floats->low, float_bound(given->low, true, rules->bound_digits[2]));
        floats->high =
            ld_bound_lower(floats->high, float_bound(given->high, false, rules->bound_digits[3]));
    }
}

static bool reaches(const struct ld_numbers *numbers, struct ld_decimal size) {
    return ld_numbers_meet(numbers, (struct ld_bound){LD_BOUND_CLOSED, size}, no_bound) ||
           ld_numbers_meet(numbers, no_bound,
                           (struct ld_bound){LD_BOUND_CLOSED, ld_decimal_negate(size)});
}

bool ld_has_huge_numbers(const struct ld_numbers *numbers) {
    return reaches(numbers, LD_LEAST_HUGE_NUMBER);
}

/* A huge step is itself rounded by its reader, so only decimals can judge its multiples. */
static bool may_round_off_steps(const struct ld_numbers *numbers) {
    return !ld_numbers_are_interval(numbers) && reaches(numbers, LD_LAST_DENSE_INTEGER) &&
           ld_numbers_meet(&(struct ld_numbers){.step = numbers->step},
                           (struct ld_bound){.kind = LD_BOUND_OPEN},
                           (struct ld_bound){LD_BOUND_OPEN, LD_LEAST_HUGE_NUMBER});
}

bool ld_is_exact_as_double(struct ld_decimal integer) {
    integer.negative = false;
    return ld_decimal_digit(integer, 0) % 2 == 0 ||
           ld_decimal_compare(integer, LD_LAST_DENSE_INTEGER) < 0;
}

/* False for a set without doubles, which is left as it is. */
static bool keep_doubles(struct ld_number_rules *rules) {
    struct ld_numbers doubles = rules->members;
    if (!ld_numbers_are_integers(&doubles)) {
        doubles.low = next_double(doubles.low, true, rules->bound_digits[0]);
        doubles.high = next_double(doubles.high, false, rules->bound_digits[1]);
    }
    ld_numbers_keep_within(&doubles, LD_BOUND_CLOSED,
                           ld_decimal_make(false, ld_bytes_of("17976931348623157"), 292));
    if (!ld_numbers_meet(&doubles, no_bound, no_bound)) {
        return false;
    }
    rules->members = doubles;
    return true;
}

/* False for a set that has integers, or that might have no member with few digits. */
static bool keep_clear_of_integers(struct ld_number_rules *rules, const struct ld_numbers *given) {
    bool has_no_integers = false;
    for (uint32_t i = 0; i < given->avoided_count; i++) {
        has_no_integers |= given->avoided[i].factor == 1 && given->avoided[i].exponent == 0;
    }
    if (!has_no_integers || given->step.factor != 0 ||
        larger(given->low.value.count, given->high.value.count) > LD_SURE_DIGITS - 2) {
        return false;
    }
    struct ld_numbers small = rules->members;
    ld_numbers_keep_within(&small, LD_BOUND_OPEN,
                           ld_decimal_make(false, ld_bytes_of("1"), LD_SURE_DIGITS - 1));
    if (!ld_numbers_meet(&small, no_bound, no_bound)) {
        return false;
    }
    rules->members = small;
    return true;
}

/* ---- Digits ---- */

static void list_steps(struct ld_number_rules *rules) {
    const struct ld_numbers *members = &rules->members;
    if (members->step.factor != 0) {
        rules->steps[rules->step_count++] = members->step;
    }
    for (uint32_t i = 0; i < members->avoided_count; i++) {
        rules->steps[rules->step_count++] = members->avoided[i];
    }
}

/* There is a place more than any bound or step has, so every gap between those holds a number that
 * can be written. */
static void limit_digits(struct ld_number_rules *rules, const struct ld_numbers *given) {
    uint32_t whole = larger(larger(0, ld_decimal_magnitude(given->low.value)),
                            ld_decimal_magnitude(given->high.value));
    uint32_t places = USUAL_PLACES - 1;
    const struct ld_decimal bounds[] = {rules->members.low.value, rules->members.high.value};
    for (size_t i = 0; i < 2; i++) {
        places = larger(larger(places, -bounds[i].exponent), bounds[i].count);
    }
    for (uint32_t i = 0; i < rules->step_count; i++) {
        whole = larger(whole, rules->steps[i].exponent);
        places = larger(places, -rules->steps[i].exponent);
    }
    rules->most_whole_digits = larger(whole + SPARE_DIGITS, DBL_MAX_10_EXP);
    rules->most_places = places + 1;
    rules->plain = rules->members;
    ld_numbers_keep_within(
        &rules->plain, LD_BOUND_OPEN,
        ld_decimal_make(false, ld_bytes_of("1"), (int32_t)rules->most_whole_digits));
}

static void list_thresholds(struct ld_number_rules *rules) {
    const struct ld_decimal bounds[] = {rules->members.low.value, rules->members.high.value,
                                        rules->floats.low.value, rules->floats.high.value};
    for (size_t i = 0; i < LD_COUNT_OF(bounds); i++) {
        bool is_needed = i < 2 ? rules->has_exponent || ld_decimal_magnitude(bounds[i]) <=
                                                            (int64_t)rules->most_whole_digits
                               : (rules->has_exponent || rules->has_point_zero) &&
                                     ld_decimal_compare(bounds[i], bounds[i - 2]) != 0;
        if (is_needed && bounds[i].count > 0) {
            rules->thresholds[rules->threshold_count++] = bounds[i];
        }
    }
    if (rules->has_exponent && rules->has_fraction) {
        rules->thresholds[rules->threshold_count++] = LD_SMALLEST_NUMBER;
    } else if (rules->rounds_off_steps) {
        rules->thresholds[rules->threshold_count++] = LD_LAST_DENSE_INTEGER;
    }
}

/* Where items are compared, a search may have to try every spelling of a double, so it has few.
 * Between bounds that are doubles, any start of a member can end within a double's digits. */
static void limit_spellings(struct ld_number_rules *rules, bool compares_items) {
    const struct ld_numbers *members = &rules->members;
    bool is_dense = rules->has_exponent && rules->step_count == 0 &&
                    members->low.value.count <= LD_DOUBLE_DIGITS &&
                    members->high.value.count <= LD_DOUBLE_DIGITS;
    rules->most_significant =
        !rules->has_fraction || rules->avoids_integers || (compares_items && is_dense)
            ? LD_DOUBLE_DIGITS
            : LD_UNBOUNDED;
    rules->scales_zero = !compares_items;
}

void ld_number_rules_init(struct ld_number_rules *rules, const struct ld_shape *shape,
                          const struct ld_json_machine *machine) {
    const struct ld_numbers *given = &shape->numbers;
    bool is_float = shape->is_float && !machine->style.narrow;
    bool may_round = may_round_off_steps(given);
    bool are_integers = ld_numbers_are_integers(given) && (!is_float || may_round);
    *rules = (struct ld_number_rules){*given,
                                      .has_fraction = !are_integers || shape->takes_zero_fraction,
                                      .has_point_zero = is_float || !machine->style.bare_integers};
    rules->signs_zero = !machine->style.narrow && (rules->has_fraction || rules->has_point_zero);
    rules->rounds_off_steps = may_round && !rules->has_fraction && rules->has_point_zero;
    list_steps(rules);
    bool is_bounded = given->low.value.count + given->high.value.count + rules->step_count > 0;
    bool has_doubles = keep_doubles(rules);
    rules->avoids_integers = has_doubles && keep_clear_of_integers(rules, given);
    rules->is_divided = given->is_divided && ld_keep_divisible(rules);
    find_floats(rules, given);
    rules->has_exponent =
        has_doubles && !rules->is_divided &&
        (are_integers ? rules->has_point_zero && ld_has_huge_numbers(&rules->floats)
                      : !(machine->style.narrow && is_bounded));
    limit_digits(rules, given);
    list_thresholds(rules);
    limit_spellings(rules, machine->compares_items);
}

static struct ld_key with_bound(struct ld_key key, struct ld_bound bound) {
    int64_t words[] = {bound.kind, bound.value.negative, bound.value.exponent};
    key = ld_key_with_bytes(key, words, sizeof words);
    return bound.value.count == 0 ? key
                                  : ld_key_with_bytes(key, bound.value.digits, bound.value.count);
}

struct ld_key ld_number_rules_key(const struct ld_number_rules *rules) {
    int64_t settings[] = {rules->has_fraction,
                          rules->has_point_zero,
                          rules->has_exponent,
                          rules->most_places,
                          rules->most_significant,
                          rules->scales_zero,
                          rules->signs_zero,
                          rules->rounds_off_steps,
                          rules->avoids_integers,
                          rules->is_divided,
                          rules->members.avoided_count,
                          rules->step_count,
                          ld_decimal_magnitude(rules->plain.low.value),
                          ld_decimal_magnitude(rules->plain.high.value),
                          rules->threshold_count};
    struct ld_key key = ld_key_of(settings, sizeof settings);
    key = with_bound(with_bound(key, rules->members.low), rules->members.high);
    if (ld_decimal_compare(rules->floats.low.value, rules->members.low.value) != 0 ||
        ld_decimal_compare(rules->floats.high.value, rules->members.high.value) != 0) {
        key = with_bound(with_bound(key, rules->floats.low), rules->floats.high);
    }
    for (uint32_t i = 0; i < rules->step_count; i++) {
        key = ld_key_with(ld_key_with(key, rules->steps[i].factor),
                          (uint32_t)rules->steps[i].exponent);
    }
    return key;
}
