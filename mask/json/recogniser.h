/* The JsonSchema constraint: JSON text whose value a schema admits. `true` admits any. */
#pragma once

#include "mask/recogniser.h"
#include "mask/source.h"

/* Returns NULL with the cause in the meter's error. */
struct ld_recogniser *ld_json_recogniser_new(struct ld_bytes schema, struct ld_json_style style,
                                             struct ld_meter *meter);

/* True only if the value cannot end before another quote has come. */
bool ld_json_is_in_string(struct ld_recogniser *recogniser, ld_state state);

struct ld_json_machine;

/* The same, for a caller that looks inside its states. If the machine `compares_items`, the caller
 * must run mask/json/unique beside it. */
struct ld_json_machine *ld_json_machine_new(struct ld_bytes schema, struct ld_json_style style,
                                            struct ld_meter *meter);
