#include "base/utf8.h"

struct ld_utf8 ld_utf8_decode(const uint8_t *bytes, size_t size) {
    uint8_t lead = bytes[0];
    if (lead < 0x80) {
        return (struct ld_utf8){LD_UTF8_WHOLE, lead, 1};
    }
    if (lead < 0xC2 || lead > 0xF4) {
        return (struct ld_utf8){LD_UTF8_INVALID, 0, 1};
    }
    uint32_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    uint32_t character = lead & (0x7Fu >> length);
    /* The second byte's range rules out overlong forms, surrogates and values past the last. */
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (uint32_t i = 1; i < length; i++) {
        if (i == size) {
            return (struct ld_utf8){LD_UTF8_PARTIAL, 0, i};
        }
        if (bytes[i] < low || bytes[i] > high) {
            return (struct ld_utf8){LD_UTF8_INVALID, 0, i};
        }
        character = character << 6 | (bytes[i] & 0x3F);
        low = 0x80;
        high = 0xBF;
    }
    return (struct ld_utf8){LD_UTF8_WHOLE, character, length};
}

size_t ld_utf8_encode(uint32_t character, uint8_t bytes[4]) {
    static const uint8_t leads[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    size_t size = ld_utf8_size(character);
    for (size_t i = size - 1; i > 0; i--) {
        bytes[i] = 0x80 | (character & 0x3F);
        character >>= 6;
    }
    bytes[0] = (uint8_t)(leads[size] | character);
    return size;
}

static bool are_ascii(const uint8_t eight[8]) {
    uint64_t word;
    memcpy(&word, eight, sizeof word);
    return (word & UINT64_C(0x8080808080808080)) == 0;
}

size_t ld_utf8_valid_prefix(struct ld_bytes text) {
    size_t offset = 0;
    while (offset < text.size) {
        if (text.size - offset >= 8 && are_ascii(text.data + offset)) {
            offset += 8;
            continue;
        }
        struct ld_utf8 next = ld_utf8_decode(text.data + offset, text.size - offset);
        if (next.status != LD_UTF8_WHOLE) {
            break;
        }
        offset += next.size;
    }
    return offset;
}

struct ld_bytes ld_utf8_skip_mark(struct ld_bytes text) {
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0) {
        return (struct ld_bytes){text.data + 3, text.size - 3};
    }
    return text;
}

struct ld_place ld_utf8_place(struct ld_bytes text, size_t offset) {
    struct ld_place place = {1, 1};
    for (size_t i = 0; i < offset && i < text.size; i++) {
        bool is_lone_cr = text.data[i] == '\r' && (i + 1 == text.size || text.data[i + 1] != '\n');
        if (text.data[i] == '\n' || is_lone_cr) {
            place = (struct ld_place){place.line + 1, 1};
        } else if ((text.data[i] & 0xC0) != 0x80) {
            place.column++;
        }
    }
    return place;
}

const uint32_t ld_wide_spaces[LD_WIDE_SPACE_RANGES][2] = {
    {0x85, 0x85},     {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029},
    {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF},
};

uint32_t ld_count_wide_spaces(uint32_t first, uint32_t last) {
    uint32_t count = 0;
    for (size_t i = 0; i < LD_WIDE_SPACE_RANGES && ld_wide_spaces[i][0] <= last; i++) {
        uint32_t low = ld_wide_spaces[i][0] > first ? ld_wide_spaces[i][0] : first;
        uint32_t high = ld_wide_spaces[i][1] < last ? ld_wide_spaces[i][1] : last;
        count += low <= high ? high + 1 - low : 0;
    }
    return count;
}
