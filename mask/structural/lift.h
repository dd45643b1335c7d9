/* Takes the schemas out of a structural tag's text, without parsing them. They are most of it, and
 * one that has been compiled before need never be parsed again. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"

/* All zeros is empty. */
struct ld_lifted_schemas {
    LD_ARRAY(struct ld_bytes) schemas; /* they point into the text */
    ld_buffer rest;                    /* the text, with {"": INDEX} in the place of each */
};

/* Lifts each object that is the value of a "json_schema" or "schema". False when memory runs out.
 */
bool ld_lift_schemas(struct ld_bytes text, struct ld_lifted_schemas *lifted);
void ld_lifted_schemas_free(struct ld_lifted_schemas *lifted);
