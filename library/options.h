/* Turns a caller's options into a sequence's. Their values are checked where it is opened. */
#pragma once

#include "library/arguments.h"
#include "library/catalog.h"
#include "sequence/rules.h"

/* Sets all but the vocabulary, and picks a seed if asked to. `given` may be NULL. The result
 * borrows from it and from the arena. */
bool ld_take_options(const logitd_options *given, struct ld_sequence_options *taken,
                     logitd_catalog **catalog, struct ld_arena *arena, struct ld_error *error);

bool ld_take_constraint(const logitd_constraint *given, struct ld_constraint_source *taken,
                        struct ld_arena *arena, struct ld_error *error);
