/* The ASCII characters come first, up to the last hyphen. The rest is numbers, each of which moves
 * on through all pairs of a character and a place, and inserts the one where it stops. A number's
 * last digit is one below a threshold, and the thresholds adapt to the number before.
 *
 * In "bcher-kva" the number is 745. There are 6 places, and 745 = 124 * 6 + 1, so character
 * 0x80 + 124 goes after the first letter: "bücher". */
#include "mask/regex/syntax/punycode.h"

#include <string.h>

#include "base/utf8.h"

enum {
    BASE = 36,
    LEAST_THRESHOLD = 1,
    MOST_THRESHOLD = 26,
    FIRST_BIAS = 72,
    FIRST_DAMPING = 700,
    SKEW = 38,
    FIRST_CHARACTER = 0x80,
};

static uint32_t small(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

/* Reads a number off the front of the digits. False if it does not end, or is out of all range. */
static bool read_number(struct ld_bytes *digits, uint32_t bias, uint64_t *number) {
    *number = 0;
    uint64_t weight = 1;
    for (uint32_t level = BASE; digits->size > 0 && weight <= UINT32_MAX; level += BASE) {
        uint32_t symbol = small(*digits->data++);
        digits->size--;
        uint32_t digit = symbol >= 'a' ? symbol - 'a' : symbol - '0' + 26;
        uint32_t threshold = level <= bias                    ? LEAST_THRESHOLD
                             : level >= bias + MOST_THRESHOLD ? MOST_THRESHOLD
                                                              : level - bias;
        *number += digit * weight;
        if (digit < threshold) {
            return true;
        }
        weight *= BASE - threshold;
    }
    return false;
}

static uint32_t bias_after(uint64_t number, size_t count, bool is_first) {
    const uint32_t spread = BASE - LEAST_THRESHOLD;
    uint64_t expected = number / (is_first ? FIRST_DAMPING : 2);
    expected += expected / count;
    uint32_t bias = 0;
    for (; expected > spread * MOST_THRESHOLD / 2; expected /= spread) {
        bias += BASE;
    }
    return bias + (uint32_t)((spread + 1) * expected / (expected + SKEW));
}

size_t ld_punycode_decode(struct ld_bytes text, uint32_t *characters) {
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != '-') {
        start--;
    }
    if (start == 1 || start == text.size) { /* a hyphen with nothing before it, or after */
        return 0;
    }
    size_t count = 0;
    for (; count + 1 < start; count++) {
        characters[count] = small(text.data[count]);
    }
    struct ld_bytes digits = {text.data + start, text.size - start};
    uint64_t character = FIRST_CHARACTER;
    uint32_t bias = FIRST_BIAS;
    for (uint64_t place = 0, number; digits.size > 0; place++) {
        if (!read_number(&digits, bias, &number)) {
            return 0;
        }
        bias = bias_after(number, ++count, place == 0);
        character += (place + number) / count;
        place = (place + number) % count;
        if (character > LD_MAX_CHARACTER) {
            return 0;
        }
        memmove(characters + place + 1, characters + place,
                (count - 1 - place) * sizeof *characters);
        characters[place] = (uint32_t)character;
    }
    return count;
}
