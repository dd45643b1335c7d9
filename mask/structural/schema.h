/* A schema as XGrammar reads it, written out as the standard one that means the same. */
#pragma once

#include "base/array.h"
#include "base/meter.h"

/* Returns JSON text, for the caller to free. A failure goes to the meter. */
ld_buffer ld_standard_schema(struct ld_bytes text, struct ld_meter *meter);
