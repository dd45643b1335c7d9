/* Each number has one numeral: its JSON text with no exponent, no zero at the end of a fraction and
 * no sign on zero. So numbers differ just when their numerals do. Those of an interval are a
 * regular language, since numerals with equally long whole parts sort as their sizes do. */
#include <float.h>
#include <stdio.h>

#include "mask/schema/finish/finish.h"

/* Room for the largest and the smallest double. */
enum {
    MAX_PLACES = 350,
    SPARE_DIGITS = 64, /* before the point, as for any other number */
};

struct numeral {
    uint8_t text[MAX_PLACES + 1];
    uint32_t size;
    uint32_t whole_size;
};

/* Writes the number without its sign. False when it is too long. */
static bool write_size(struct ld_decimal value, struct numeral *numeral) {
    int32_t whole = ld_decimal_magnitude(value) > 1 ? ld_decimal_magnitude(value) : 1;
    int32_t last = value.exponent < 0 ? value.exponent : 0;
    if (whole - last > MAX_PLACES) {
        return false;
    }
    *numeral = (struct numeral){.whole_size = (uint32_t)whole};
    for (int32_t place = whole - 1; place >= last; place--) {
        if (place == -1) {
            numeral->text[numeral->size++] = '.';
        }
        numeral->text[numeral->size++] = (uint8_t)('0' + ld_decimal_digit(value, place));
    }
    return true;
}

static ld_term followed(struct ld_pool *pool, uint32_t first, uint32_t last, ld_term rest) {
    ld_term set = ld_term_set(pool, &(struct ld_range){first, last}, first <= last);
    return ld_term_concat(pool, set, rest);
}

static ld_term matching(struct ld_schema_workspace *work, const char *pattern) {
    ld_term term = LD_TERM_EMPTY;
    struct ld_error error;
    ld_regex_parse(work->pool, ld_bytes_of(pattern), LD_REGEX_WHOLE, &term, &error);
    return term;
}

/* Of the numerals without a sign, matches just those above this one, and it if `or_equal`. */
static ld_term larger(struct ld_schema_workspace *work, const struct numeral *numeral,
                      bool or_equal) {
    struct ld_pool *pool = work->pool;
    ld_term later = or_equal ? LD_TERM_ANYTHING : ld_term_not(pool, LD_TERM_EPSILON);
    for (uint32_t i = numeral->size; i-- > 0;) {
        uint8_t byte = numeral->text[i];
        later = ld_term_or(pool, followed(pool, byte, byte, later),
                           followed(pool, byte + 1U, '9', LD_TERM_ANYTHING));
    }
    ld_term digit = followed(pool, '0', '9', LD_TERM_EPSILON);
    ld_term whole = ld_term_repeat(pool, digit, numeral->whole_size, numeral->whole_size);
    ld_term as_long = ld_term_concat(pool, whole, LD_TERM_ANYTHING);
    return ld_term_or(pool, ld_term_concat(pool, digit, as_long),
                      ld_term_and(pool, as_long, later));
}

/* Keeps the numerals on one side of a bound: above it for a lower bound, and else below. */
static bool cut(struct ld_schema_workspace *work, struct ld_bound bound, bool is_lower,
                ld_term *term) {
    struct ld_pool *pool = work->pool;
    struct numeral numeral;
    if (bound.kind == LD_BOUND_NONE) {
        return true;
    }
    if (!write_size(bound.value, &numeral)) {
        return false;
    }
    bool keeps_larger = is_lower != bound.value.negative;
    ld_term outer = larger(work, &numeral, keeps_larger == (bound.kind == LD_BOUND_CLOSED));
    outer = bound.value.negative ? followed(pool, '-', '-', outer) : outer;
    *term = ld_term_and(pool, *term, keeps_larger ? outer : ld_term_not(pool, outer));
    return true;
}

bool ld_numerals_of(struct ld_schema_workspace *work, const struct ld_numbers *numbers,
                    ld_term *term) {
    struct numeral point;
    if (ld_numbers_are_point(numbers) && write_size(numbers->low.value, &point)) {
        *term = ld_term_literal(work->pool, (struct ld_bytes){point.text, point.size});
        *term = numbers->low.value.negative ? followed(work->pool, '-', '-', *term) : *term;
        return true;
    }
    char pattern[96];
    int32_t low = ld_decimal_magnitude(numbers->low.value);
    int32_t high = ld_decimal_magnitude(numbers->high.value);
    int32_t more = SPARE_DIGITS - 1 + (low > high ? (low > 0 ? low : 0) : (high > 0 ? high : 0));
    snprintf(pattern, sizeof pattern,
             numbers->step.factor == 0
                 ? "0|-?(?:0\\.[0-9]{0,350}[1-9]|[1-9][0-9]{0,%d}(?:\\.[0-9]{0,350}[1-9])?)"
                 : "0|-?[1-9][0-9]{0,%d}",
             more < DBL_MAX_10_EXP ? DBL_MAX_10_EXP - 1 : more);
    *term = matching(work, pattern);
    return ld_numbers_are_interval(numbers) && cut(work, numbers->low, true, term) &&
           cut(work, numbers->high, false, term);
}
