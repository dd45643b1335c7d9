/* Takes the schemas and the listed tags out of a structural tag's text, without parsing them. They
 * are nearly all of it, and one that has been compiled before need never be parsed again. */
#pragma once

#include "mask/structural/fields.h"

struct ld_lifted {
    struct ld_bytes document;          /* the whole structural tag */
    LD_ARRAY(struct ld_bytes) objects; /* they point into it */
    struct ld_arena arena;
    const struct ld_json *rest; /* with {"": INDEX} in the place of each object */
};

/* Lifts each object that is the value of a "json_schema" or "schema", or an item of "tags" or
 * "structures", and parses the rest. The text is the document, or an object that was lifted from
 * it. After a failure, which goes to the meter, `rest` is NULL. */
struct ld_lifted ld_lift(struct ld_bytes text, struct ld_bytes document, struct ld_meter *meter);
void ld_lifted_free(struct ld_lifted *lifted);

/* The text that the field stands for, which is empty if it was not lifted. */
struct ld_bytes ld_lifted_object(const struct ld_lifted *lifted, const struct ld_tag_field *field);
