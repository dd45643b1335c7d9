/* Finds out why no value satisfies a subschema. These calls need ld_formulas_begin. */
#pragma once

#include "mask/schema/read/scope.h"

#define LD_NO_VALUE "no value satisfies it"

/* False for lack of a proof too, where it has a keyword that cannot be enforced. */
bool ld_site_is_empty(struct ld_schema_workspace *work, struct ld_site site);

struct ld_blame {
    const struct ld_json *place; /* the innermost empty subschema that the first one needs */
    bool is_meant;               /* the first one is `false` or {"not": {}}, or refers to that */
    struct ld_error reason;      /* without the place */
};

/* The site is empty. */
struct ld_blame ld_blame_for(struct ld_schema_workspace *work, struct ld_site site);
