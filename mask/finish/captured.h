/* Which tokens fit inside captured text (regex/capture.h), where no verdict can be shared. */
#pragma once

#include "mask/finish/search.h"

/* Those of the mask after which an ending has at most `left` tokens. It adds to `hopeless` for
 * each after which there is none. Returns a reference, or NULL when memory runs out. */
struct ld_token_set *ld_fitting_in_captured(struct ld_endings *endings, struct ld_origin at,
                                            struct ld_token_set *mask, uint32_t left,
                                            uint32_t *hopeless);
