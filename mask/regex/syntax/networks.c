/* Each length has a pattern of its own. For /12 that is any octet, a multiple of 16, and zeros. */
#include "mask/regex/syntax/networks.h"

#include <stdio.h>

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
    GROUP_SIZE = 64,
    PATTERN_SIZE = 1200, /* room for the list of all octets */
};

static void write_ipv4(char pattern[PATTERN_SIZE], int length) {
    int whole = length == 0 ? 0 : (length - 1) / 8;
    int step = 1 << (8 * (whole + 1) - length);
    int size = snprintf(pattern, PATTERN_SIZE, "(?:(?&_octet)\\.){%d}(?:0", whole);
    for (int octet = step; octet < 256; octet += step) {
        size += snprintf(pattern + size, (size_t)(PATTERN_SIZE - size), "|%d", octet);
    }
    snprintf(pattern + size, (size_t)(PATTERN_SIZE - size), ")(?:\\.0){%d}/%d", 3 - whole, length);
}

/* The zeros are left out, and the groups counted from the start; or they are written, and counted
 * from the end. */
static void write_ipv6(char pattern[PATTERN_SIZE], int length) {
    static const char *const last_digits[] = {"0-9A-Fa-f", "02468ACEace", "048Cc", "08"};
    int whole = length / 16;
    int zeros = 16 - length % 16; /* the low bits of the group in which the prefix ends */
    char last[GROUP_SIZE] = "0{1,4}";
    if (zeros < 16) {
        snprintf(last, sizeof last, "0{1,4}|[0-9A-Fa-f]*[%s]0{%d}", last_digits[zeros % 4],
                 zeros / 4);
    }
    snprintf(pattern, PATTERN_SIZE,
             "(?:::|(?&_group){0,%d}:|(?&_group){%d}(?:%s)::|"
             "(?:[0-9A-Fa-f:]*:)?(?:%s)(?::0{1,4}){%d})/%d",
             whole, whole, last, last, 7 - whole, length);
}

ld_term ld_ip_prefixes(struct ld_pool *pool, bool is_ipv6,
                       ld_term (*parse)(struct ld_pool *pool, const char *pattern)) {
    ld_term lengths[IPV6_BITS];
    int count = is_ipv6 ? IPV6_BITS : IPV4_BITS + 1;
    for (int length = 0; length < count; length++) {
        char pattern[PATTERN_SIZE];
        (is_ipv6 ? write_ipv6 : write_ipv4)(pattern, length);
        lengths[length] = parse(pool, pattern);
    }
    return ld_term_or_all(pool, lengths, (size_t)count);
}
