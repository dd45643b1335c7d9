/* A sequence's bans, as must_finish is to foresee them on the way to a match. */
#pragma once

#include "sequence/output.h"

/* For a new output. They point into it, and into the arena. */
bool ld_bans_gather(struct ld_output *output, struct ld_arena *arena, struct ld_bans *bans,
                    struct ld_error *error);
