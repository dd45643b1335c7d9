/* A borrowed run of bytes. It may hold NUL, and need not end with one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct ld_bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct ld_bytes ld_bytes_of(const char *string) {
    return (struct ld_bytes){(const uint8_t *)string, strlen(string)};
}

static inline bool ld_bytes_equal(struct ld_bytes a, struct ld_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool ld_bytes_is(struct ld_bytes bytes, const char *string) {
    return ld_bytes_equal(bytes, ld_bytes_of(string));
}

/* Orders by byte value, with a prefix before what it begins. */
static inline int ld_bytes_compare(struct ld_bytes a, struct ld_bytes b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool ld_byte_is_among(int byte, const char *bytes) {
    return byte > 0 && strchr(bytes, byte) != NULL;
}

/* -1 for anything but a hexadecimal digit, in either case. */
static inline int ld_hex_value(int byte) {
    int lower = byte | ('a' - 'A');
    return byte >= '0' && byte <= '9'     ? byte - '0'
           : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10
                                          : -1;
}
