/* The results lie in the arena and borrow from the message. */
#pragma once

#include "base/arena.h"
#include "logitd/v1/constraint.pb-c.h"
#include "service/batch/operation.h"

/* Of a constraint that is a catalog. */
bool ld_decode_catalog(const Logitd__V1__Constraint *constraint, struct ld_open *open,
                       struct ld_arena *arena, struct ld_error *error);
/* Returns NULL on failure. */
const struct ld_catalog_columns *ld_decode_catalog_items(const Logitd__V1__CatalogItems *items,
                                                         struct ld_arena *arena,
                                                         struct ld_error *error);
