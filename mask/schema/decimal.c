#include "mask/schema/decimal.h"

#include <stdio.h>
#include <stdlib.h>

struct ld_decimal ld_decimal_make(bool negative, struct ld_bytes digits, int32_t exponent) {
    while (digits.size > 0 && digits.data[0] == '0') {
        digits.data++;
        digits.size--;
    }
    if (digits.size == 0) {
        return (struct ld_decimal){0};
    }
    while (digits.data[digits.size - 1] == '0') {
        digits.size--;
        exponent++;
    }
    return (struct ld_decimal){digits.data, (uint32_t)digits.size, exponent, negative};
}

/* Reads what follows the 'e'. */
static bool parse_exponent(const uint8_t *next, const uint8_t *end, int32_t *exponent) {
    bool negative = *next == '-';
    int32_t size = 0;
    for (next += negative || *next == '+'; next < end; next++) {
        size = size * 10 + (*next - '0');
        if (size > LD_DECIMAL_MAX_EXPONENT) {
            return false;
        }
    }
    *exponent = negative ? -size : size;
    return true;
}

bool ld_decimal_parse(struct ld_bytes text, uint8_t *storage, struct ld_decimal *decimal) {
    if (text.size > LD_DECIMAL_MAX_EXPONENT) {
        return false;
    }
    const uint8_t *end = text.data + text.size;
    bool negative = text.data[0] == '-';
    bool in_fraction = false;
    int32_t places = 0;
    size_t count = 0;
    const uint8_t *next = text.data + negative;
    for (; next < end && *next != 'e' && *next != 'E'; next++) {
        if (*next == '.') {
            in_fraction = true;
        } else {
            storage[count++] = *next;
            places += in_fraction;
        }
    }
    int32_t exponent = 0;
    if (next < end && !parse_exponent(next + 1, end, &exponent)) {
        return false;
    }
    *decimal = ld_decimal_make(negative, (struct ld_bytes){storage, count}, exponent - places);
    return true;
}

/* No tie between doubles has more than 768 digits, so past those a single digit stands for all. The
 * text has no point, which would depend on the locale. */
double ld_decimal_size(struct ld_decimal decimal) {
    enum {
        MOST_DIGITS = 768
    };
    char text[MOST_DIGITS + 16];
    if (decimal.count == 0) {
        return 0;
    }
    int kept = decimal.count < MOST_DIGITS ? (int)decimal.count : MOST_DIGITS;
    snprintf(text, sizeof text, "%.*s%de%d", kept, (const char *)decimal.digits,
             decimal.count > MOST_DIGITS, ld_decimal_magnitude(decimal) - kept - 1);
    return strtod(text, NULL);
}

static int sign_of(struct ld_decimal decimal) {
    return decimal.negative ? -1 : decimal.count != 0;
}

int ld_decimal_compare(struct ld_decimal a, struct ld_decimal b) {
    int sign = sign_of(a);
    if (sign != sign_of(b)) {
        return sign - sign_of(b);
    }
    int order = ld_decimal_magnitude(a) - ld_decimal_magnitude(b);
    if (order == 0) {
        order = ld_bytes_compare((struct ld_bytes){a.digits, a.count},
                                 (struct ld_bytes){b.digits, b.count});
    }
    return sign * ((order > 0) - (order < 0));
}
