/* A schema as XGrammar reads it, written out as the standard one that means the same. */
#pragma once

#include "base/json.h"
#include "mask/compose/composer.h"

/* Returns JSON text in the composer's arena. A failure goes to the meter. */
struct ld_bytes ld_structural_schema(struct ld_composer *composer, const struct ld_json *schema);
