/* Punycode (RFC 3492), in which a host name's label spells Unicode after "xn--". */
#pragma once

#include "base/bytes.h"

struct ld_punycode {
    size_t count;     /* of the characters so far, to which later digits only add */
    uint32_t missing; /* digits, at the least, if it is to spell a letter */
    bool is_broken;   /* no digits can mend it */
};

/* Takes letters, digits and hyphens, in either case. Writes no more characters than the text has
 * bytes, with ASCII letters small. An encoder writes just this text for those, if it is not broken
 * and no digits are missing. */
struct ld_punycode ld_punycode_decode(struct ld_bytes text, uint32_t *characters);

/* The digits of a text's first number, which is from 36 to 30,000. */
void ld_punycode_write_first(uint32_t number, char digits[3]);

#define LD_LONGEST_ENCODED 64

/* The size of the Punycode of up to that many characters. */
size_t ld_punycode_size(const uint32_t *characters, size_t count);
