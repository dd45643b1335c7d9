/* Punycode (RFC 3492), in which a host name's label spells Unicode after "xn--". */
#pragma once

#include "base/bytes.h"

/* Takes letters, digits and hyphens, in either case. Writes no more characters than the text has
 * bytes, with ASCII letters small, and returns their count. That is 0 unless an encoder writes just
 * this text for something past ASCII. */
size_t ld_punycode_decode(struct ld_bytes text, uint32_t *characters);
