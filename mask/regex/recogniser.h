/* The Regex constraint: text that a pattern matches as a whole. */
#pragma once

#include "mask/recogniser.h"

/* Returns NULL with the cause in the meter's error. A pattern that matches nothing is refused. */
struct ld_recogniser *ld_regex_recogniser_new(struct ld_bytes pattern, struct ld_meter *meter);
