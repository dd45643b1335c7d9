/* A constraint as its message. */
#pragma once

#include "logitd/v1/constraint.pb-c.h"
#include "mask/source.h"

/* Does nothing for a NULL source. The message borrows from it. False when memory runs out. */
bool ld_encode_constraint(const struct ld_constraint_source *source,
                          Logitd__V1__Constraint **message, struct ld_arena *arena);
