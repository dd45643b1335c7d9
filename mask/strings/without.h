/* Any text that holds none of some strings, with any special tokens among it. */
#pragma once

#include "mask/recogniser.h"

/* No string may be empty, but there may be none. Returns NULL with the cause in the meter's error.
 * With strings, its masks take tokens out, so it cannot be one of several branches. */
struct ld_recogniser *ld_without_new(const struct ld_bytes *strings, size_t count,
                                     struct ld_meter *meter);
