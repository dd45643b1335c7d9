/* For the checks that try every token of a vocabulary against a mask. */
#pragma once

#include "mask/matcher.h"

/* ld_matcher_accept, except that LD_TOKEN_REJECTED comes with an empty message. Most tokens are
 * rejected, and wording a rejection takes longer than deciding it. */
bool probe_accept(struct ld_matcher *matcher, uint32_t token, struct ld_error *error);
