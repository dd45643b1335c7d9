/* Takes out of a compiled schema the strings and keys that its style cannot spell, or that its user
 * excludes, so that the JSON recogniser never leads where the text cannot follow. */
#pragma once

#include "mask/json/machine.h"

/* The JSON machine of a schema, so narrowed. Returns NULL with the cause in the meter's error, as
 * it does where some place of the schema would be left without a value. */
struct ld_json_machine *ld_narrowed_json_new(const struct ld_language *language,
                                             struct ld_meter *meter);
