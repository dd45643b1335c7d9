/* IP networks: an address and the length of its prefix, with no bit set past that. */
#pragma once

#include "mask/regex/regex.h"

/* `parse` reads a pattern that may name the rules of formats.c. For IPv6, only the zeros are
 * checked: the caller checks that an address comes before the "/". */
ld_term ld_ip_prefixes(struct ld_pool *pool, bool is_ipv6,
                       ld_term (*parse)(struct ld_pool *pool, const char *pattern));
