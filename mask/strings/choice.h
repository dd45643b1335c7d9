/* Exactly one of some strings, which may hold any bytes. */
#pragma once

#include "mask/recogniser.h"

/* Takes at least one string. Returns NULL with the cause in the meter's error. */
struct ld_recogniser *ld_choice_new(const struct ld_bytes *strings, size_t count,
                                    struct ld_meter *meter);

/* The indexes of the strings that equal the text so far. */
struct ld_token_list ld_choice_matched(const struct ld_recogniser *choice, ld_state state);
