/* The tokens that stay inside a string. */
#pragma once

#include "mask/json/tokens/groups.h"

/* Strings that no text of up to `horizon` characters tells from these, shared by more states. */
struct ld_strings ld_inside_nearby(struct ld_json_machine *machine, struct ld_strings strings,
                                   uint32_t horizon);

/* An ld_mask_filler, for the state of a string without a continuation. */
void ld_inside_fill(struct ld_recogniser *recogniser, ld_state string,
                    struct ld_mask_builder *builder);

/* Asks for what every string needs. */
void ld_inside_prepare(struct ld_mask_builder *builder);
