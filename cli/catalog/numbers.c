#include "cli/catalog/numbers.h"

#include <ctype.h>

/* From here on, a number that has been through floating point may have lost digits. */
#define LEAST_INEXACT (INT64_C(1) << 53)

static bool take_byte(struct ld_bytes *text, const char *bytes) {
    bool found = text->size > 0 && ld_byte_is_among(text->data[0], bytes);
    *text = (struct ld_bytes){text->data + found, text->size - found};
    return found;
}

static struct ld_bytes take_digits(struct ld_bytes *text) {
    struct ld_bytes digits = {text->data, 0};
    while (digits.size < text->size && isdigit(text->data[digits.size])) {
        digits.size++;
    }
    *text = (struct ld_bytes){text->data + digits.size, text->size - digits.size};
    return digits;
}

static bool append_digits(int64_t *number, int sign, const uint8_t *digits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * (digits[i] - '0'), number)) {
            return false;
        }
    }
    return true;
}

/* The digits must reach the units, since 1.2E+11 has been rounded. */
static bool read_fraction(struct ld_bytes text, int sign, int64_t *number) {
    take_byte(&text, ".");
    struct ld_bytes fraction = take_digits(&text);
    int64_t exponent = 0;
    if (take_byte(&text, "eE")) {
        take_byte(&text, "+");
        struct ld_bytes digits = take_digits(&text);
        if (digits.size == 0 || !append_digits(&exponent, 1, digits.data, digits.size)) {
            return false;
        }
    } else if (fraction.size == 3) {
        return false; /* 12.000 may be twelve thousand */
    }
    for (size_t i = (size_t)exponent; i < fraction.size; i++) {
        if (fraction.data[i] != '0') {
            return false;
        }
    }
    return text.size == 0 && (size_t)exponent <= fraction.size &&
           append_digits(number, sign, fraction.data, (size_t)exponent) &&
           -LEAST_INEXACT < *number && *number < LEAST_INEXACT;
}

bool ld_read_integer(struct ld_bytes text, int64_t *number) {
    int sign = take_byte(&text, "-") ? -1 : 1;
    struct ld_bytes digits = take_digits(&text);
    *number = 0;
    return digits.size > 0 && append_digits(number, sign, digits.data, digits.size) &&
           (text.size == 0 || read_fraction(text, sign, number));
}

bool ld_is_numeric(struct ld_bytes text) {
    bool has_digit = false;
    bool has_point = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool is_exponent = has_digit && tolower(byte) == 'e' && i + 1 < text.size &&
                           (has_point || ld_byte_is_among(text.data[i + 1], "+-"));
        if ((isalpha(byte) && !is_exponent) || byte == '_' || !isascii(byte)) {
            return false;
        }
        has_digit |= isdigit(byte) != 0;
        has_point |= byte == '.';
    }
    return has_digit;
}
