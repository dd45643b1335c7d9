/* Pydantic's addresses, which have no netmask. One of IPv6 may have a zone, of up to 64 of the
 * characters that a URL leaves unescaped. An interface may have a /prefix, and a network has no bit
 * set past its prefix. So each length of prefix has a pattern of its own: for /12 that is any
 * octet, a multiple of 16, and zeros. */
#include <stdio.h>

#include "base/array.h"
#include "mask/regex/syntax/rules.h"

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
    GROUP_SIZE = 64,
    OCTETS_SIZE = 1024, /* room for the list of all octets */
};

static ld_term ipv4_prefix(struct ld_pool *pool, int length) {
    int whole = length == 0 ? 0 : (length - 1) / 8;
    int step = 1 << (8 * (whole + 1) - length);
    char octets[OCTETS_SIZE] = "0";
    for (int octet = step, size = 1; octet < 256; octet += step) {
        size += snprintf(octets + size, (size_t)(OCTETS_SIZE - size), "|%d", octet);
    }
    return ld_rule_parse(pool, "(?:(?&_octet)\\.){%d}(?:%s)(?:\\.0){%d}/%d", whole, octets,
                         3 - whole, length);
}

/* The zeros are left out, and the groups counted from the start; or they are written, and counted
 * from the end. */
static ld_term ipv6_prefix(struct ld_pool *pool, int length) {
    static const char *const last_digits[] = {"0-9A-Fa-f", "02468ACEace", "048Cc", "08"};
    int whole = length / 16;
    int zeros = 16 - length % 16; /* the low bits of the group in which the prefix ends */
    char last[GROUP_SIZE] = "0{1,4}";
    if (zeros < 16) {
        snprintf(last, sizeof last, "0{1,4}|[0-9A-Fa-f]*[%s]0{%d}", last_digits[zeros % 4],
                 zeros / 4);
    }
    return ld_rule_parse(pool,
                         "(?:::|(?&_group){0,%d}:|(?&_group){%d}(?:%s)::|"
                         "(?:[0-9A-Fa-f:]*:)?(?:%s)(?::0{1,4}){%d})(?&_zone)/%d",
                         whole, whole, last, last, 7 - whole, length);
}

static ld_term ipv4_prefixes(struct ld_pool *pool) {
    ld_term lengths[IPV4_BITS + 1];
    for (int length = 0; length <= IPV4_BITS; length++) {
        lengths[length] = ipv4_prefix(pool, length);
    }
    return ld_term_or_all(pool, lengths, LD_COUNT_OF(lengths));
}

/* Only the zeros are checked, and not that an address comes before the "/". */
static ld_term ipv6_prefixes(struct ld_pool *pool) {
    ld_term lengths[IPV6_BITS];
    for (int length = 0; length < IPV6_BITS; length++) {
        lengths[length] = ipv6_prefix(pool, length);
    }
    return ld_term_or_all(pool, lengths, LD_COUNT_OF(lengths));
}

const struct ld_format_rule ld_network_rules[] = {
    {"ipvanyaddress", "(?&ipv4)|(?&_zoned-ipv6)"},
    {"_zoned-ipv6", "(?&ipv6)(?&_zone)"},
    {"_zone", "(?:%[\\w.~-]{1,64})?"},
    {"ipv4interface", "(?&ipv4)(?:/(?:[12]?[0-9]|3[0-2]))?"},
    {"ipv6interface", "(?&_zoned-ipv6)(?:/(?:[1-9]?[0-9]|1[01][0-9]|12[0-8]))?"},
    {"ipvanyinterface", "(?&ipv4interface)|(?&ipv6interface)"},
    {"ipv4network", "(?&ipv4)|(?&_ipv4-prefixes)"},
    {"ipv6network", "(?&_zoned-ipv6)(?:/128)?|(?=(?&_zoned-ipv6)/)(?&_ipv6-prefixes)"},
    {"ipvanynetwork", "(?&ipv4network)|(?&ipv6network)"},
    {0},
};

const struct ld_built_rule ld_network_built_rules[] = {
    {"_ipv4-prefixes", ipv4_prefixes},
    {"_ipv6-prefixes", ipv6_prefixes},
    {0},
};
