/* Makes up texts that a constraint allows, to show its author what it means. */
#pragma once

#include "mask/compiler.h"

typedef void ld_show_sample(void *context, struct ld_bytes text);

/* Shows up to `count` different matches, always the same ones, and returns how many. It may find
 * none where matches are very long or need tokens. JSON is written in its plainest way. */
size_t ld_make_samples(const struct ld_constraint_source *source, size_t count,
                       const struct ld_constraint_limits *limits, ld_show_sample *show,
                       void *context);
