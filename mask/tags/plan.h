/* Compiles a whole constraint: its language alone, or a network of parts when it has tags or
 * reasoning. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"

#define LD_MAX_TAGS 4096
#define LD_MAX_MARKER_SIZE 4096 /* of a trigger, a begin or an end */

struct ld_index;

/* Without an index there are no special tokens. NULL leaves the cause in the meter's error. */
struct ld_recogniser *ld_plan_compile(const struct ld_constraint_source *source,
                                      const struct ld_index *index, struct ld_meter *meter);
