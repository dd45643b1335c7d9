/* Masks in strings and names. */
#pragma once

#include "mask/json/tokens/groups.h"

/* For a state inside quotes, or a union of such. */
void ld_text_add_tokens(struct ld_json_machine *machine, ld_state state,
                        struct ld_mask_builder *builder);

/* The tokens of LD_GROUP_QUOTED, for a gap with that much room or a union of such. */
void ld_text_add_opening_tokens(struct ld_json_machine *machine, ld_state gap, uint32_t room,
                                struct ld_mask_builder *builder);
