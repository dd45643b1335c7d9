/* Help for a schema's author, who wants to know why and not just whether. Both calls take a schema
 * that compiles, and give up in silence at the meter's limits. */
#pragma once

#include "base/meter.h"

/* Takes one line, which starts with a keyword and its place. */
typedef void ld_warn(void *context, const char *warning);

/* Warns of what has no effect although it was surely meant to, such as a misspelt keyword, and of
 * a property that no value satisfies. */
void ld_schema_lint(struct ld_bytes schema, struct ld_meter *meter, ld_warn *warn, void *context);

enum ld_validity {
    LD_VALIDITY_UNKNOWN, /* the text is not JSON, or a limit was reached */
    LD_VALID,
    LD_NOT_VALID,
};

/* Judges the text's value, however it is spelt. For LD_NOT_VALID, `reason` names a keyword that it
 * breaks, the keyword's place, and the place in the value; or else a key that comes twice. */
enum ld_validity ld_schema_validate(struct ld_bytes schema, struct ld_bytes text,
                                    struct ld_meter *meter, struct ld_error *reason);
