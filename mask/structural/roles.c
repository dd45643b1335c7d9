#include "mask/structural/roles.h"

#include "base/array.h"

#define NOWHERE SIZE_MAX

/* The name is between the first `before` and the first `after`, or the marker's end. An earlier
 * row is tried first. */
static const struct {
    const char *before;
    const char *after;
} surroundings[] = {
    {"\"name\": \"", "\", \""},
    {"\"name\":\"", "\",\""},
    {"<function=", ">"},
    {" name=\"", "\">"},
    {" tool=\"", "\" index="},
    {"to=functions.", NULL},
    {"<|tool_call_begin|>functions.", ""},
    {"function<｜tool▁sep｜>", "\n"},
    {"<｜tool▁call▁begin｜>", "<｜tool▁sep｜>"},
    {"<|plamo:begin_tool_name:plamo|>", "<|plamo:end_tool_name"},
    {"<|tool_call>call:", ""},
    {"<tool_call>", ""},
    {"<tool_call:", ""},
    {" to=", NULL},
};

static size_t find(struct ld_bytes text, const char *sought) {
    size_t size = strlen(sought);
    for (size_t i = 0; i + size <= text.size; i++) {
        if (text.data[i] == (uint8_t)sought[0] && memcmp(text.data + i, sought, size) == 0) {
            return i;
        }
    }
    return NOWHERE;
}

static struct ld_bytes from(struct ld_bytes text, size_t offset) {
    return (struct ld_bytes){text.data + offset, text.size - offset};
}

static struct ld_bytes up_to(struct ld_bytes text, const char *end) {
    size_t size = find(text, end);
    return (struct ld_bytes){text.data, size == NOWHERE ? text.size : size};
}

struct ld_bytes ld_marker_bare_name(struct ld_bytes marker) {
    bool is_name = find(marker, "\n") == NOWHERE && find(marker, "{") == NOWHERE;
    return is_name ? marker : from(marker, marker.size);
}

static struct ld_bytes name_after(struct ld_bytes rest, const char *before, const char *after) {
    if (after == NULL) { /* in Harmony's headers, a space or a token comes next */
        return up_to(up_to(rest, "<|"), " ");
    }
    if (*after != '\0') {
        return find(rest, after) == NOWHERE ? from(rest, rest.size) : up_to(rest, after);
    }
    if (strcmp(before, "<tool_call:") == 0) { /* a checkpoint's own suffix is part of the marker */
        size_t close = find(rest, ">");
        rest = from(rest, close == NOWHERE ? rest.size : close + 1);
    }
    rest.size -= rest.size > 0 && rest.data[rest.size - 1] == ':';
    return ld_marker_bare_name(rest);
}

struct ld_bytes ld_marker_tool_name(struct ld_bytes marker) {
    for (size_t i = 0; i < LD_COUNT_OF(surroundings); i++) {
        const char *before = surroundings[i].before;
        size_t start = find(marker, before);
        if (start != NOWHERE) {
            return name_after(from(marker, start + strlen(before)), before, surroundings[i].after);
        }
    }
    return from(marker, marker.size);
}

static bool is_in_word(uint8_t byte) {
    uint8_t lower = byte | ('a' - 'A');
    return (lower >= 'a' && lower <= 'z') || ld_byte_is_among(byte, "0123456789_-.");
}

struct ld_bytes ld_marker_word(struct ld_bytes marker, size_t offset) {
    struct ld_bytes word = from(marker, marker.size);
    for (size_t start = 0, end = 0; start < marker.size; start = end + (end == start)) {
        for (end = start; end < marker.size && is_in_word(marker.data[end]);) {
            end++;
        }
        if (end > start) {
            word = (struct ld_bytes){marker.data + start, end - start};
        }
        if (end > start && end > offset) {
            break;
        }
    }
    return word;
}

bool ld_marker_is_of_thought(struct ld_bytes marker) {
    static const char *const signs[] = {"think", "THINK", "thought", "reasoning",
                                        "analysis<|message|>"};
    for (size_t i = 0; i < LD_COUNT_OF(signs); i++) {
        if (find(marker, signs[i]) != NOWHERE) {
            return true;
        }
    }
    return false;
}
