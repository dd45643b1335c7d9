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

static uint32_t threshold_at(uint32_t level, uint32_t bias) {
    return level <= bias                    ? LEAST_THRESHOLD
           : level >= bias + MOST_THRESHOLD ? MOST_THRESHOLD
                                            : level - bias;
}

/* Reads a number off the front of the digits. If it does not end, or is out of all range, this is
 * false and gives the least that it can come to. */
static bool read_number(struct ld_bytes *digits, uint32_t bias, uint64_t *number) {
    *number = 0;
    uint64_t weight = 1;
    for (uint32_t level = BASE; digits->size > 0 && weight <= UINT32_MAX; level += BASE) {
        uint32_t symbol = small(*digits->data++);
        digits->size--;
        uint32_t digit = symbol >= 'a' ? symbol - 'a' : symbol - '0' + 26;
        uint32_t threshold = threshold_at(level, bias);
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

void ld_punycode_write_first(uint32_t number, char digits[3]) {
    static const char symbols[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (int i = 0; i < 2; i++, number = (number - LEAST_THRESHOLD) / (BASE - LEAST_THRESHOLD)) {
        digits[i] =
            symbols[LEAST_THRESHOLD + (number - LEAST_THRESHOLD) % (BASE - LEAST_THRESHOLD)];
    }
    digits[2] = symbols[number];
}

struct ld_punycode ld_punycode_decode(struct ld_bytes text, uint32_t *characters) {
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != '-') {
        start--;
    }
    struct ld_punycode decoded = {.is_broken = start == 1,
                                  .missing = 3}; /* "-" comes after ASCII */
    for (; decoded.count + 1 < start; decoded.count++) {
        characters[decoded.count] = small(text.data[decoded.count]);
    }
    struct ld_bytes digits = {text.data + start, text.size - start};
    uint64_t character = FIRST_CHARACTER;
    uint32_t bias = FIRST_BIAS;
    for (uint64_t place = 0, number; digits.size > 0 && !decoded.is_broken; place++) {
        size_t size = digits.size;
        bool has_ended = read_number(&digits, bias, &number);
        size_t places = decoded.count + 1;
        character += (place + number) / places;
        decoded.is_broken = character > LD_MAX_CHARACTER;
        if (!has_ended || decoded.is_broken) {
            decoded.missing = place == 0 && size < 2 ? 2 : 1;
            break;
        }
        bias = bias_after(number, places, place == 0);
        place = (place + number) % places;
        memmove(characters + place + 1, characters + place,
                (decoded.count++ - place) * sizeof *characters);
        characters[place] = (uint32_t)character;
        decoded.missing = 0;
    }
    return decoded;
}

/* ---- Sizes ---- */

static size_t count_digits(uint32_t number, uint32_t bias) {
    size_t count = 1;
    for (uint32_t threshold; number >= (threshold = threshold_at(BASE * (uint32_t)count, bias));
         count++) {
        number = (number - threshold) / (BASE - threshold);
    }
    return count;
}

/* Writes the places of the characters past ASCII, in the order of their insertion. */
static size_t order_insertions(const uint32_t *characters, size_t count, uint8_t *places) {
    size_t wide = 0;
    for (size_t place = 0; place < count; place++) {
        if (characters[place] >= FIRST_CHARACTER) {
            size_t at = wide++;
            for (; at > 0 && characters[places[at - 1]] > characters[place]; at--) {
                places[at] = places[at - 1];
            }
            places[at] = (uint8_t)place;
        }
    }
    return wide;
}

size_t ld_punycode_size(const uint32_t *characters, size_t count) {
    uint8_t places[LD_LONGEST_ENCODED];
    size_t wide = order_insertions(characters, count, places);
    uint64_t absent = 0; /* a bit for each place */
    for (size_t i = 0; i < wide; i++) {
        absent |= UINT64_C(1) << places[i];
    }
    size_t size = count - wide + (count > wide);
    uint32_t character = FIRST_CHARACTER;
    uint32_t bias = FIRST_BIAS;
    for (uint32_t i = 0, passed = 0; i < wide; i++) {
        uint64_t bit = UINT64_C(1) << places[i];
        uint32_t before = places[i] - (uint32_t)__builtin_popcountll(absent & (bit - 1));
        uint32_t choices = (uint32_t)(count - wide) + i + 1;
        uint32_t number = (characters[places[i]] - character) * choices + before - passed;
        size += count_digits(number, bias);
        bias = bias_after(number, choices, i == 0);
        character = characters[places[i]];
        passed = before + 1;
        absent &= ~bit;
    }
    return size;
}
