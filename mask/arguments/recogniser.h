/* A value under a schema: as JSON, or as a call's arguments in a model's own style. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"
#include "mask/tokens/index.h"

/* Takes a schema. Where the index, which may be NULL, has a special token for a marker of the
 * style, that token may stand for it. Returns NULL with the cause in the meter's error. */
struct ld_recogniser *ld_arguments_recogniser_new(const struct ld_language *language,
                                                  const struct ld_index *index,
                                                  struct ld_meter *meter);
