/* The keywords that have a meaning, and the drafts in which they do. All others are annotations.
 *
 * `id` is an identifier in draft 4; with no draft stated, only at the root or as "#name". An array
 * as `items`, `dependencies`, and both forms of `exclusiveMinimum` and `exclusiveMaximum` are read
 * in every draft, and `$recursiveRef` from 2019-09 on. A subschema has a draft of its own where its
 * `$schema` stands beside an `$id`, or beside an `id` for draft 4.
 *
 * `x-logitd-aliases` is in no standard. It gives a property other spellings of its key, which would
 * otherwise take a branch for each mix. With {"tel": "phone"}, "tel" may be written in place of
 * "phone". Both are in `properties`, and the alias is `false` there, so that a reader who ignores
 * the keyword allows less and not more. Other keywords judge the object as if it had "phone", but
 * `uniqueItems` compares keys as they are written. */
#pragma once

#include "mask/schema/workspace.h"

enum ld_draft {
    LD_DRAFT_4,
    LD_DRAFT_6,
    LD_DRAFT_7,
    LD_DRAFT_2019,
    LD_DRAFT_2020,
    LD_DRAFT_UNSTATED, /* 2020-12, with the forms of older drafts that it has no other use for */
};

/* In the order of their names' lengths, which is how they are looked up. */
enum ld_keyword {
    LD_KEYWORD_IF,
    LD_KEYWORD_OLD_ID,
    LD_KEYWORD_ID,
    LD_KEYWORD_NOT,
    LD_KEYWORD_TYPE,
    LD_KEYWORD_REF,
    LD_KEYWORD_ENUM,
    LD_KEYWORD_THEN,
    LD_KEYWORD_ELSE,
    LD_KEYWORD_ITEMS,
    LD_KEYWORD_CONST,
    LD_KEYWORD_ALL_OF,
    LD_KEYWORD_ANY_OF,
    LD_KEYWORD_ONE_OF,
    LD_KEYWORD_DEFS,
    LD_KEYWORD_FORMAT,
    LD_KEYWORD_PATTERN,
    LD_KEYWORD_MINIMUM,
    LD_KEYWORD_MAXIMUM,
    LD_KEYWORD_ANCHOR,
    LD_KEYWORD_REQUIRED,
    LD_KEYWORD_MIN_ITEMS,
    LD_KEYWORD_MAX_ITEMS,
    LD_KEYWORD_CONTAINS,
    LD_KEYWORD_MIN_LENGTH,
    LD_KEYWORD_MAX_LENGTH,
    LD_KEYWORD_PROPERTIES,
    LD_KEYWORD_MULTIPLE_OF,
    LD_KEYWORD_DEFINITIONS,
    LD_KEYWORD_UNIQUE_ITEMS,
    LD_KEYWORD_PREFIX_ITEMS,
    LD_KEYWORD_MIN_CONTAINS,
    LD_KEYWORD_MAX_CONTAINS,
    LD_KEYWORD_DYNAMIC_REF,
    LD_KEYWORD_DEPENDENCIES,
    LD_KEYWORD_MIN_PROPERTIES,
    LD_KEYWORD_MAX_PROPERTIES,
    LD_KEYWORD_PROPERTY_NAMES,
    LD_KEYWORD_RECURSIVE_REF,
    LD_KEYWORD_DYNAMIC_ANCHOR,
    LD_KEYWORD_ADDITIONAL_ITEMS,
    LD_KEYWORD_EXCLUSIVE_MINIMUM,
    LD_KEYWORD_EXCLUSIVE_MAXIMUM,
    LD_KEYWORD_DEPENDENT_SCHEMAS,
    LD_KEYWORD_UNEVALUATED_ITEMS,
    LD_KEYWORD_RECURSIVE_ANCHOR,
    LD_KEYWORD_ALIASES,
    LD_KEYWORD_PATTERN_PROPERTIES,
    LD_KEYWORD_DEPENDENT_REQUIRED,
    LD_KEYWORD_ADDITIONAL_PROPERTIES,
    LD_KEYWORD_UNEVALUATED_PROPERTIES,
    LD_KEYWORDS,
};

#define LD_KEYWORD_BIT(keyword) (UINT64_C(1) << (keyword))

/* They give a subschema a name, or hold some for references, and say nothing of a value. */
#define LD_KEYWORDS_THAT_ONLY_NAME                                                                 \
    (LD_KEYWORD_BIT(LD_KEYWORD_OLD_ID) | LD_KEYWORD_BIT(LD_KEYWORD_ID) |                           \
     LD_KEYWORD_BIT(LD_KEYWORD_ANCHOR) | LD_KEYWORD_BIT(LD_KEYWORD_DYNAMIC_ANCHOR) |               \
     LD_KEYWORD_BIT(LD_KEYWORD_RECURSIVE_ANCHOR) | LD_KEYWORD_BIT(LD_KEYWORD_DEFS) |               \
     LD_KEYWORD_BIT(LD_KEYWORD_DEFINITIONS))

/* LD_KEYWORDS for a key that is a keyword in no draft. */
enum ld_keyword ld_keyword_named(struct ld_bytes key);
const char *ld_keyword_name(enum ld_keyword keyword);
/* The bit of the one type that it is for, or 0. */
unsigned ld_keyword_types(enum ld_keyword keyword);

/* What a keyword's value is made of. */
enum ld_contents {
    LD_HOLDS_DATA,
    LD_HOLDS_SCHEMAS,       /* one, or an array of them */
    LD_HOLDS_NAMED_SCHEMAS, /* an object of them */
};

enum ld_contents ld_keyword_contents(enum ld_keyword keyword);

/* The keywords of one subschema. */
struct ld_keywords {
    uint64_t present;
    unsigned ruled_types;                  /* bits of the types that have keywords of their own */
    const struct ld_json *at[LD_KEYWORDS]; /* NULL where absent */
};

/* Of a repeated keyword the last counts. The schema is an object. */
void ld_keywords_gather(const struct ld_json *schema, enum ld_draft draft,
                        struct ld_keywords *keywords);

/* The draft that the schema's `$schema` names, or else `inherited`. */
enum ld_draft ld_draft_of(struct ld_schema_workspace *work, const struct ld_json *schema,
                          enum ld_draft inherited);
bool ld_states_draft_4(const struct ld_json *schema);

/* ---- Values. Each fails the compilation when the value is not of its kind. ---- */

/* Gives back the value, or an empty one for NULL. The type is a string, array or object. */
const struct ld_json *ld_expect(struct ld_schema_workspace *work, const struct ld_json *value,
                                enum ld_json_type type);

struct ld_decimal ld_expect_number(struct ld_schema_workspace *work, const struct ld_json *value);

/* Bounds on a size, where a maximum of LD_ENDLESS or more is none. They take NULL too. */
uint32_t ld_expect_minimum(struct ld_schema_workspace *work, const struct ld_json *value);
uint32_t ld_expect_maximum(struct ld_schema_workspace *work, const struct ld_json *value);
