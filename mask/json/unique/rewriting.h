/* Whether an ending might write, in a later item, the string or number that is being read. */
#pragma once

#include "mask/guide.h"
#include "mask/json/unique/place.h"

/* `rivals` is how many items a later one may have to differ from. When unsure, it says yes. */
bool ld_may_be_rewritten(struct ld_json_machine *machine, const struct ld_json_place *place,
                         uint32_t rivals, struct ld_memo *memo);
