/* Says where a value stands in a JSON document. */
#pragma once

#include "base/json.h"

struct ld_pointer {
    struct ld_quoted text; /* such as "#/items/0"; what does not fit is left off the front */
    struct ld_bytes key;   /* the last one in it, or {NULL} */
};

/* Only messages need a pointer, so none is kept: this searches the document for the value. One that
 * is not there is taken for the root. */
struct ld_pointer ld_pointer_to(const struct ld_json *document, const struct ld_json *value);
