/* An octet limit is a term for the texts that fit as a host name or an address (octets.h). It is
 * one operand of a format, beside those that say which characters may stand where.
 *
 * It has a state for each label past ASCII, and no search could go through those. So two regular
 * terms stand in for it, as for a capture:
 *
 * - The narrow one has the short labels and names, which are sure to fit. Edges go by it.
 * - The wide one has labels past ASCII of any length.
 *
 * A term with an octet limit can go on if its narrow form can, or if the first of its wide form's
 * shortest matches fits, where a dot comes before a letter. After 40 Russian letters and a hyphen,
 * that match is "a", and code checks that there is an octet left for it. The rest of that match is
 * the first of the next state, so no output comes to a dead end.
 *
 * An octet limit counts a whole text. Joined to another or repeated, it becomes its narrow form. */
#pragma once

#include "mask/regex/node.h"
#include "mask/regex/octets.h"

ld_term ld_term_octet_limit(struct ld_pool *pool, const struct ld_octets *octets);

/* The derivative. Narrows `alike` to the characters that have the same one. */
ld_term ld_octet_limit_derive(struct ld_pool *pool, const struct ld_term_node *node,
                              uint32_t character, struct ld_alike *alike);

/* A term's octet limits: at most one for each part that a text can start with. */
struct ld_octet_limits {
    struct ld_octets items[LD_IN_LABEL + 1];
    uint32_t count;
};

void ld_octet_limits_of(const struct ld_pool *pool, ld_term term, struct ld_octet_limits *limits);

/* False if the text no longer fits one of them. */
bool ld_octet_limits_add(struct ld_pool *pool, struct ld_octet_limits *limits, uint32_t character);
