/* Takes out of a compiled schema the strings and keys that its style cannot spell, or that its user
 * excludes, so that the JSON recogniser never leads where the text cannot follow. */
#pragma once

#include "mask/arguments/styles.h"
#include "mask/json/machine.h"

/* The machine must not have stepped yet. Fails the meter where that would leave some place of the
 * schema without a value. */
bool ld_narrow_schema(struct ld_json_machine *machine, const struct ld_style *style,
                      const struct ld_bytes *excludes, size_t exclude_count);
