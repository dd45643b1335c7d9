/* From a set of few tokens as bits to a list of them, which also sorts them without comparing. */
#pragma once

#include <stdint.h>

/* Lists the set, ascending, and returns its size. Its bits past `width` are clear. */
uint32_t ld_list_members(const uint32_t *bits, uint32_t width, uint32_t *tokens);
