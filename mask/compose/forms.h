/* Tags and reasoning, as nodes. Both return the index of the node for the whole. */
#pragma once

#include "mask/compose/composer.h"

uint32_t ld_lower_tags(struct ld_composer *composer, const struct ld_tags *tags);
/* `answer` is NULL for the thought alone. */
uint32_t ld_lower_reasoning(struct ld_composer *composer, const struct ld_reasoning *reasoning,
                            const uint32_t *answer);

/* Free text with that name, up to and including the first `end`. */
uint32_t ld_compose_until(struct ld_composer *composer, struct ld_bytes end, const char *name);
