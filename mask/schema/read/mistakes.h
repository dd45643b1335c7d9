/* JSON that is a schema only by the letter, since a schema may have any key. */
#pragma once

#include "base/json.h"

/* Whether the value, which stands in the document, is a wrapper around a schema, a map of
 * properties, an example, or the like. If so, `mistake` says what was probably meant. */
bool ld_find_mistake(const struct ld_json *document, const struct ld_json *schema,
                     struct ld_error *mistake);

/* Whether the key is neither a keyword, nor an annotation of a draft, of OpenAPI or of a vendor. */
bool ld_is_stray_key(struct ld_bytes key);

/* The name in JSON Schema of the type that a string names, as "str" does too; or else NULL. */
const char *ld_type_named_by(const struct ld_json *value);
