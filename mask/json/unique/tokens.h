/* Masks where items are compared. */
#pragma once

#include "mask/json/machine.h"

void ld_unique_add_tokens(struct ld_json_machine *machine, ld_state state,
                          struct ld_mask_builder *builder);

/* Asks for the tries that all schemas share. */
void ld_unique_prepare_tokens(struct ld_mask_builder *builder);
