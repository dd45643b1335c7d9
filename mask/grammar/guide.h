/* The guide (mask/guide.h) to a parser's states. */
#pragma once

#include "mask/guide.h"

extern const struct ld_guide ld_grammar_guide;
