#include "mask/regex/octets.h"

#include <stddef.h>

#include "base/utf8.h"
#include "mask/regex/node.h"
#include "mask/regex/syntax/punycode.h"
#include "mask/regex/unicode/unicode.h"

enum {
    NAME_OCTETS = 253,
    ADDRESS_OCTETS = 254,
    PREFIX_OCTETS = sizeof "xn--" - 1,
    MOST_DIGITS = 7, /* for one character of a label */
    LAST_ARMENIAN = 0x586,
    MOST_ACCENT_GROWTH = 4, /* in bytes, as normalizing parts other accents from their letter */
    FINAL_SIGMA = 0x3C2,
    FIRST_IDEOGRAPH = 0x3400, /* an address has no capitals or marks from here on */
};

struct ld_octets ld_octets_start(enum ld_name_part part) {
    bool is_address = part != LD_IN_LABEL;
    uint8_t room = is_address ? ADDRESS_OCTETS : NAME_OCTETS;
    return (struct ld_octets){(uint8_t)part, room, room, .is_address = is_address};
}

_Static_assert(offsetof(struct ld_octets, label) == offsetof(struct ld_octets, count) + 1,
               "a key has no padding");

size_t ld_octets_key_size(const struct ld_octets *octets) {
    return offsetof(struct ld_octets, label) + octets->count * sizeof *octets->label;
}

static bool is_dot(uint32_t character) {
    return character == '.' || character == 0x3002 || character == 0xFF0E || character == 0xFF61;
}

bool ld_octets_is_separator(uint32_t character) {
    return is_dot(character) || character == '@' || character == '<' || character == '>';
}

static bool is_accent(uint32_t character) {
    return character >= 0x300 && character <= 0x36F;
}

/* ---- Labels ---- */

static bool ends_in_ascii_but_for_marks(const struct ld_octets *octets) {
    size_t end = octets->count;
    while (end > 0 && ld_unicode_combining_class(octets->label[end - 1]) != 0) {
        end--;
    }
    return end > 0 && octets->label[end - 1] == 0;
}

/* An address is mapped as UTS #46 says, which keeps a final sigma. */
static void add_to_label(struct ld_octets *octets, uint32_t character) {
    if (character < LD_FIRST_WIDE || !octets->is_address) {
        octets->label[octets->count++] = character < LD_FIRST_WIDE ? 0 : character;
        return;
    }
    octets->is_unsure |= is_accent(character) && ends_in_ascii_but_for_marks(octets);
    uint32_t small = character == FINAL_SIGMA ? character : ld_unicode_fold(character);
    octets->count = (uint8_t)ld_unicode_append(octets->label, octets->count, small);
}

/* The most that the Punycode can take, whichever letters the accents join. The closer together the
 * characters lie, the fewer digits they take on average. */
static size_t worst_punycode_size(const struct ld_octets *octets) {
    size_t by_character = 1;
    uint64_t greatest = 0;
    for (size_t i = 0; i < octets->count; i++) {
        by_character += octets->label[i] == 0 ? 1 : MOST_DIGITS;
        greatest = ld_greater(greatest, octets->label[i]);
    }
    size_t average = greatest <= LAST_ARMENIAN ? 3 : greatest <= UINT16_MAX ? 4 : MOST_DIGITS;
    return ld_lesser(by_character, average * octets->count + 1);
}

static size_t a_label_size(const struct ld_octets *octets) {
    if (!octets->has_wide || octets->count > LD_LABEL_OCTETS) {
        return octets->count;
    }
    return PREFIX_OCTETS + (octets->is_unsure ? worst_punycode_size(octets)
                                              : ld_punycode_size(octets->label, octets->count));
}

static size_t u_label_size(const struct ld_octets *octets) {
    size_t size = 0;
    for (size_t i = 0; i < octets->count; i++) {
        size += ld_utf8_size(octets->label[i]);
    }
    return size;
}

/* ---- Parts ---- */

static bool add_to_part(struct ld_octets *octets, uint32_t character) {
    size_t written = octets->is_address ? octets->written + ld_utf8_size(character) : 0;
    octets->has_wide |= character >= LD_FIRST_WIDE;
    octets->has_rare |= is_accent(character) || character > UINT16_MAX;
    size_t size;
    size_t bytes;
    if (octets->part == LD_IN_LOCAL_PART) {
        size = bytes = written += is_accent(character) ? MOST_ACCENT_GROWTH : 0;
    } else {
        add_to_label(octets, character);
        size = a_label_size(octets);
        bytes = octets->is_address ? ld_greater(written, u_label_size(octets)) : size;
    }
    octets->length++;
    octets->written = (uint8_t)written;
    octets->bytes = (uint8_t)bytes;
    octets->octets = (uint8_t)size;
    return (octets->part == LD_IN_LOCAL_PART || size <= LD_LABEL_OCTETS) &&
           size <= octets->octets_left && bytes <= octets->bytes_left;
}

static bool start_label(struct ld_octets *octets) {
    int octets_left = octets->octets_left - octets->octets - 1;
    int bytes_left = octets->bytes_left - octets->bytes - 1;
    *octets = (struct ld_octets){LD_IN_LABEL, (uint8_t)octets_left, (uint8_t)bytes_left,
                                 .is_address = octets->is_address};
    return octets_left >= 0 && bytes_left >= 0;
}

bool ld_octets_add(struct ld_octets *octets, uint32_t character) {
    switch (octets->part) {
    case LD_IN_DISPLAY_NAME:
        octets->part = character == '<' ? LD_IN_LOCAL_PART : LD_IN_DISPLAY_NAME;
        return true;
    case LD_IN_LOCAL_PART:
        return character == '@' ? start_label(octets) : add_to_part(octets, character);
    default:
        if (ld_octets_is_separator(character)) {
            return is_dot(character) ? start_label(octets) : character == '>';
        }
        return add_to_part(octets, character);
    }
}

bool ld_octets_take_ascii(const struct ld_octets *octets, uint32_t count) {
    if (octets->part != LD_IN_LABEL) {
        return octets->part == LD_IN_DISPLAY_NAME || (int)count <= ld_octets_free(octets);
    }
    if (octets->count + count > LD_LABEL_OCTETS || octets->written + count > octets->bytes_left) {
        return false;
    }
    struct ld_octets longer = *octets;
    memset(longer.label + longer.count, 0, count * sizeof *longer.label);
    longer.count += (uint8_t)(count - 1);
    longer.written += (uint8_t)(count - 1);
    return add_to_part(&longer, 'a');
}

int ld_octets_free(const struct ld_octets *octets) {
    int most = octets->part == LD_IN_LABEL && octets->octets_left > LD_LABEL_OCTETS
                   ? LD_LABEL_OCTETS
                   : octets->octets_left;
    int bytes = octets->bytes_left - octets->bytes;
    return most - octets->octets < bytes ? most - octets->octets : bytes;
}

/* A short label of n characters takes at most 4n + 4 octets. So with its dot it takes at most 9 for
 * every 2 characters. */
int ld_octets_sure_room(const struct ld_octets *octets) {
    int left = (int)ld_lesser(octets->octets_left, octets->bytes_left);
    return (left + 1) * 2 / 9 - 1 - octets->length;
}

/* The greatest character is the last to be spelt, and a greater number has no fewer digits. */
bool ld_octets_grows_from(const struct ld_octets *octets, uint32_t character) {
    bool grows = character >= (octets->is_address ? FIRST_IDEOGRAPH : LD_FIRST_WIDE) &&
                 !ld_octets_is_separator(character);
    for (size_t i = 0; i < octets->count && grows; i++) {
        grows = octets->label[i] < character;
    }
    return grows;
}
