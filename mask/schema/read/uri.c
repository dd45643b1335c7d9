#include "mask/schema/read/uri.h"

/* The first offset from `start` on that holds one of the bytes, or else the size. */
static size_t find_any(struct ld_bytes text, size_t start, const char *bytes) {
    while (start < text.size && !ld_byte_is_among(text.data[start], bytes)) {
        start++;
    }
    return start;
}

static bool has_at(struct ld_bytes text, size_t offset, const char *part) {
    size_t size = strlen(part);
    return text.size - offset >= size && memcmp(text.data + offset, part, size) == 0;
}

struct ld_uri ld_uri_split(struct ld_bytes text) {
    size_t mark = find_any(text, 0, "#");
    size_t start = mark + (mark < text.size);
    return (struct ld_uri){{text.data, mark}, {text.data + start, text.size - start}};
}

/* Where each part of an address ends. */
struct ends {
    size_t scheme;
    size_t authority;
    size_t path;
};

static struct ends find_ends(struct ld_bytes address) {
    size_t colon = find_any(address, 0, ":/?");
    struct ends ends = {.scheme = has_at(address, colon, ":") ? colon + 1 : 0};
    ends.authority =
        has_at(address, ends.scheme, "//") ? find_any(address, ends.scheme + 2, "/?") : ends.scheme;
    ends.path = find_any(address, ends.authority, "?");
    return ends;
}

/* How much of the base stands before the address. */
static size_t inherited_size(struct ld_bytes base, struct ld_bytes address) {
    struct ends own = find_ends(address);
    struct ends inherited = find_ends(base);
    if (own.authority > 0) {
        return own.scheme > 0 ? 0 : inherited.scheme;
    }
    if (own.path == 0) {
        return address.size == 0 ? base.size : inherited.path;
    }
    size_t size = address.data[0] == '/' ? inherited.authority : inherited.path;
    while (size > inherited.authority && base.data[size - 1] != '/') {
        size--;
    }
    return size;
}

/* Works in place, and returns the new size. */
static size_t remove_dot_segments(uint8_t *bytes, size_t size) {
    struct ld_bytes text = {bytes, size};
    struct ends ends = find_ends(text);
    size_t root = ends.authority + has_at(text, ends.authority, "/");
    size_t written = root;
    for (size_t start = root; start < ends.path;) {
        size_t end = find_any(text, start, "/?");
        struct ld_bytes segment = {bytes + start, end - start};
        end += end < ends.path;
        if (ld_bytes_is(segment, "..")) {
            written -= written > root;
            while (written > root && bytes[written - 1] != '/') {
                written--;
            }
        } else if (!ld_bytes_is(segment, ".")) {
            memmove(bytes + written, bytes + start, end - start);
            written += end - start;
        }
        start = end;
    }
    memmove(bytes + written, bytes + ends.path, size - ends.path);
    return written + size - ends.path;
}

struct ld_bytes ld_uri_resolve(struct ld_schema_workspace *work, struct ld_bytes base,
                               struct ld_bytes address) {
    ld_work_charge(work, (base.size + address.size) / 4);
    size_t size = inherited_size(base, address);
    uint8_t *bytes = LD_WORK_NEW(work, uint8_t, size + 1 + address.size);
    memcpy(bytes, base.data, size);
    struct ends ends = find_ends(base);
    bool is_bare_host = size == ends.authority && size > ends.scheme;
    if (is_bare_host && find_any(address, 0, "/?") > 0) {
        bytes[size++] = '/';
    }
    memcpy(bytes + size, address.data, address.size);
    return (struct ld_bytes){bytes, remove_dot_segments(bytes, size + address.size)};
}

struct ld_bytes ld_uri_decode(struct ld_schema_workspace *work, struct ld_bytes text) {
    if (memchr(text.data, '%', text.size) == NULL) {
        return text;
    }
    uint8_t *bytes = LD_WORK_NEW(work, uint8_t, text.size);
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *next = text.data + i;
        bool is_escape = next[0] == '%' && text.size - i > 2 && ld_hex_value(next[1]) >= 0 &&
                         ld_hex_value(next[2]) >= 0;
        bytes[size++] = is_escape ? ld_hex_value(next[1]) * 16 + ld_hex_value(next[2]) : next[0];
        i += is_escape ? 2 : 0;
    }
    return (struct ld_bytes){bytes, size};
}
