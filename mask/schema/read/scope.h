/* Where a subschema stands among the document's `$id`s, and what its references lead to. */
#pragma once

#include "mask/schema/read/keywords.h"

struct ld_scope;

/* A subschema that has not been opened. */
struct ld_site {
    const struct ld_json *schema;
    struct ld_scope *around;
};

/* A subschema that is an object, with the keywords that count in its draft. */
struct ld_subschema {
    struct ld_scope *scope;
    struct ld_keywords keywords;
};

struct ld_site ld_site_of_document(struct ld_schema_workspace *work);

/* False, with nothing set, for the schemas `true` and `false`. */
bool ld_site_open(struct ld_schema_workspace *work, struct ld_site site,
                  struct ld_subschema *subschema);

static inline struct ld_site ld_site_within(const struct ld_subschema *subschema,
                                            const struct ld_json *schema) {
    return (struct ld_site){schema, subschema->scope};
}

enum ld_draft ld_subschema_draft(const struct ld_subschema *subschema);

/* The target of the subschema's `$ref`, `$dynamicRef` or `$recursiveRef`. */
struct ld_site ld_subschema_follow(struct ld_schema_workspace *work,
                                   const struct ld_subschema *subschema, enum ld_keyword keyword);
