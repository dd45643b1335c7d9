/* Guesses what a name that means nothing was meant to be. */
#pragma once

#include "base/json.h"

/* Whether the two differ only in case, in punctuation, and by a slip or two of the hand. */
bool ld_is_near_miss(struct ld_bytes written, struct ld_bytes meant);

/* These two give NULL when nothing is near. */
const char *ld_keyword_meant(const struct ld_json_member *member);
const char *ld_format_meant(struct ld_bytes name);
