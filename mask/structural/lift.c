/* Only quotes, backslashes and braces are looked at, 64 bytes at a time as in simdjson. What is not
 * JSON stays so, in an object or in the rest. */
#include "mask/structural/lift.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BLOCK_SIZE = 64
};

typedef uint8_t lanes __attribute__((vector_size(16)));

/* A bit for each byte of a block. */
struct block_marks {
    uint64_t quotes;
    uint64_t others; /* backslashes and braces */
};

/* Each lane is all ones or all zeros. */
static uint64_t bits_of(lanes found) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)found);
#else /* the multiplication gathers one bit of each lane in the top byte */
    uint64_t words[2];
    memcpy(words, &found, sizeof words);
    uint64_t bits = 0;
    for (size_t i = 0; i < 2; i++) {
        bits |= ((le64toh(words[i]) & 0x8040201008040201) * 0x0101010101010101 >> 56) << 8 * i;
    }
    return bits;
#endif
}

static struct block_marks mark_block(const uint8_t *at, size_t size) {
    uint8_t padded[BLOCK_SIZE];
    if (size < BLOCK_SIZE) {
        at = memcpy(memset(padded, 0, sizeof padded), at, size);
    }
    struct block_marks marks = {0};
    for (size_t i = 0; i < BLOCK_SIZE; i += sizeof(lanes)) {
        lanes bytes;
        memcpy(&bytes, at + i, sizeof bytes);
        marks.quotes |= bits_of((lanes)(bytes == '"')) << i;
        marks.others |= bits_of((lanes)((bytes == '\\') | (bytes == '{') | (bytes == '}'))) << i;
    }
    return marks;
}

/* These take a place in the text, and return the one after what starts there, or the text's end. */

static const uint8_t *skip_string(const uint8_t *at, const uint8_t *end) {
    for (;;) {
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
        if (at == NULL) {
            return end;
        }
        const uint8_t *escapes = at;
        while (escapes[-1] == '\\') {
            escapes--;
        }
        if ((at - escapes) % 2 == 0) {
            return at + 1;
        }
    }
}

static const uint8_t *skip_object(const uint8_t *start, const uint8_t *end) {
    size_t depth = 0;
    bool starts_in_string = false;
    bool starts_escaped = false;
    for (size_t offset = 0; offset < (size_t)(end - start); offset += BLOCK_SIZE) {
        const uint8_t *block = start + offset;
        struct block_marks marks = mark_block(block, (size_t)(end - block));
        marks.quotes &= ~(uint64_t)starts_escaped;
        marks.others &= ~(uint64_t)starts_escaped;
        starts_escaped = false;
        for (; marks.others != 0; marks.others &= marks.others - 1) {
            int i = __builtin_ctzll(marks.others);
            uint64_t bit = UINT64_C(1) << i;
            if (block[i] == '\\') {
                marks.quotes &= ~(bit << 1);
                marks.others &= ~(bit << 1);
                starts_escaped = i == BLOCK_SIZE - 1;
            } else if (__builtin_parityll(marks.quotes & (bit - 1)) == starts_in_string) {
                depth += block[i] == '{' ? 1 : -1;
                if (depth == 0) {
                    return block + i + 1;
                }
            }
        }
        starts_in_string ^= __builtin_parityll(marks.quotes);
    }
    return end;
}

static const uint8_t *skip_among(const uint8_t *at, const uint8_t *end, const char *bytes) {
    while (at < end && ld_byte_is_among(*at, bytes)) {
        at++;
    }
    return at;
}

struct lifter {
    struct ld_lifted *lifted;
    struct ld_meter *meter;
    ld_buffer rest;
    const uint8_t *copied; /* what comes before is in `rest` */
    const uint8_t *end;
};

static void copy_up_to(struct lifter *lifter, const uint8_t *at) {
    ld_meter_allocated(lifter->meter, LD_ARRAY_APPEND(&lifter->rest, lifter->copied,
                                                      (size_t)(at - lifter->copied)));
}

static const uint8_t *lift_object(struct lifter *lifter, const uint8_t *at) {
    char abstract[] = "{\"\":         }"; /* the index goes before the brace */
    size_t index = lifter->lifted->objects.count;
    for (char *digit = abstract + sizeof abstract - 3; *digit == ' '; digit--) {
        *digit = (char)('0' + index % 10);
        if ((index /= 10) == 0) {
            break;
        }
    }
    copy_up_to(lifter, at);
    lifter->copied = skip_object(at, lifter->end);
    struct ld_bytes object = {at, (size_t)(lifter->copied - at)};
    ld_meter_allocated(lifter->meter,
                       LD_ARRAY_APPEND(&lifter->rest, abstract, sizeof abstract - 1) &&
                           LD_ARRAY_PUSH(&lifter->lifted->objects, object));
    return lifter->copied;
}

static const uint8_t *lift_value(struct lifter *lifter, struct ld_bytes key) {
    const uint8_t *end = lifter->end;
    const uint8_t *at = key.data + key.size;
    if (ld_bytes_is(key, "\"json_schema\"") || ld_bytes_is(key, "\"schema\"")) {
        at = skip_among(at, end, ": \t\r\n");
        return at < end && *at == '{' ? lift_object(lifter, at) : at;
    }
    if (ld_bytes_is(key, "\"tags\"") || ld_bytes_is(key, "\"structures\"")) {
        at = skip_among(at, end, ": \t\r\n");
        for (bool goes_on = at < end && *at == '['; goes_on; goes_on = at < end && *at == ',') {
            at = skip_among(at + 1, end, " \t\r\n");
            if (at == end || *at != '{' || !ld_meter_work(lifter->meter, 4)) {
                break;
            }
            at = skip_among(lift_object(lifter, at), end, " \t\r\n");
        }
    }
    return at;
}

struct ld_lifted ld_lift(struct ld_bytes text, struct ld_bytes document, struct ld_meter *meter) {
    struct ld_lifted lifted = {document, .arena.limit = meter->memory_limit};
    struct lifter lifter = {&lifted, meter, .copied = text.data};
    if (text.size > 0 && ld_meter_work(meter, text.size / 16)) {
        const uint8_t *end = lifter.end = text.data + text.size;
        for (const uint8_t *at = text.data; (at = memchr(at, '"', (size_t)(end - at))) != NULL;) {
            at = lift_value(&lifter, (struct ld_bytes){at, (size_t)(skip_string(at, end) - at)});
        }
        copy_up_to(&lifter, end);
    }
    if (ld_meter_ok(meter)) {
        struct ld_bytes rest = {lifter.rest.items, lifter.rest.count};
        lifted.rest = ld_json_parse(rest, &lifted.arena, &meter->error);
        if (lifted.rest == NULL) {
            ld_json_parse(document, &lifted.arena,
                          &meter->error); /* for the true line and column */
            ld_error_prefix(&meter->error, LD_TAG_SYNTAX_LEAD);
        }
    }
    free(lifter.rest.items);
    return lifted;
}

void ld_lifted_free(struct ld_lifted *lifted) {
    free(lifted->objects.items);
    ld_arena_free(&lifted->arena);
}

struct ld_bytes ld_lifted_object(const struct ld_lifted *lifted, const struct ld_tag_field *field) {
    struct ld_tag_field member = ld_tag_field_member(field, "");
    size_t index =
        ld_tag_field_is(&member, LD_JSON_NUMBER) ? ld_tag_field_count(&member) : SIZE_MAX;
    return index < lifted->objects.count ? lifted->objects.items[index] : (struct ld_bytes){0};
}
