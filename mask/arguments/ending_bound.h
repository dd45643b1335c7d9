/* The guide's `farthest` (mask/guide.h) for a style of arguments. */
#pragma once

#include "mask/guide.h"

uint32_t ld_arguments_farthest(struct ld_recogniser *recogniser, ld_state state,
                               struct ld_reach reach, struct ld_memo *memo);
