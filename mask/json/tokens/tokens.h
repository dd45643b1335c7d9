/* Masks, put together from sets that schemas share and walks of small tries. */
#pragma once

#include "mask/recogniser.h"

void ld_json_add_tokens(struct ld_recogniser *recogniser, ld_state state,
                        struct ld_mask_builder *builder);

/* Asks for the tries that all schemas share, each of which takes a pass over the vocabulary. */
void ld_json_prepare_tokens(struct ld_mask_builder *builder);
