/* From the protocol's constraint to the compiler's. The results lie in the arena and borrow from
 * the message. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "logitd/v1/constraint.pb-c.h"
#include "mask/source.h"

/* Both return NULL on failure. */
const struct ld_constraint_source *ld_decode_constraint(const Logitd__V1__Constraint *constraint,
                                                        struct ld_arena *arena,
                                                        struct ld_error *error);
const struct ld_bytes *ld_decode_strings(const ProtobufCBinaryData *strings, size_t count,
                                         struct ld_arena *arena, struct ld_error *error);
