/* Strings whose text need not be remembered: the state is what is left of the pattern and of the
 * lengths. Without lengths to count, that fits in the id itself. */
#pragma once

#include "mask/json/spelling.h"

extern const struct ld_content ld_string_content;

/* The state inside the opening quote. It has no continuation yet, so the closing quote is refused.
 */
ld_state ld_string_start(struct ld_json_machine *machine, const struct ld_strings *strings);

/* What may still come before the closing quote. */
struct ld_strings ld_string_rest(const struct ld_json_machine *machine, ld_state state);
