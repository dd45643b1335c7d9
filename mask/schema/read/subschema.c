/* A subschema is the conjunction of one union of clauses, for all the keywords that speak of a
 * single type, and of a formula for each keyword that applies other subschemas to the same value.
 */
#include "mask/schema/read/subschema.h"

#include "mask/schema/read/mistakes.h"
#include "mask/schema/read/near_miss.h"

/* Beside the bits of the types. */
enum {
    INTEGER_BIT = 1U << LD_JSON_TYPES
};

/* ---- Types ---- */

static unsigned read_type_name(struct ld_schema_workspace *work, const struct ld_json *name) {
    static const struct {
        const char *name;
        unsigned types;
    } known[] = {
        {"string", LD_TYPE_BIT(LD_JSON_STRING)},
        {"object", LD_TYPE_BIT(LD_JSON_OBJECT)},
        {"array", LD_TYPE_BIT(LD_JSON_ARRAY)},
        {"integer", INTEGER_BIT},
        {"number", LD_TYPE_BIT(LD_JSON_NUMBER)},
        {"boolean", LD_TYPE_BIT(LD_JSON_FALSE) | LD_TYPE_BIT(LD_JSON_TRUE)},
        {"null", LD_TYPE_BIT(LD_JSON_NULL)},
    };
    struct ld_bytes text = ld_json_text(ld_expect(work, name, LD_JSON_STRING));
    for (size_t i = 0; i < LD_COUNT_OF(known); i++) {
        if (ld_bytes_is(text, known[i].name)) {
            return known[i].types;
        }
    }
    const char *meant = ld_bytes_is(text, "json_object") ? "object" : ld_type_named_by(name);
    for (size_t i = 0; i < LD_COUNT_OF(known) && meant == NULL; i++) {
        meant = ld_is_near_miss(text, ld_bytes_of(known[i].name)) ? known[i].name : NULL;
    }
    if (meant != NULL) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, name, "%s is no type; did you mean \"%s\"?",
                     ld_quote(text).text, meant);
    }
    ld_work_fail(work, LD_INVALID_ARGUMENT, name, "%s is no type; %s", ld_quote(text).text,
                 ld_bytes_is(text, "function")
                     ? "the schema of a tool is the value of its \"parameters\""
                 : ld_bytes_is(text, "json_schema")
                     ? "the schema of a response format is the value of its \"schema\""
                     : "the types are object, array, string, number, integer, boolean and null");
}

static unsigned read_types(struct ld_schema_workspace *work, const struct ld_json *type) {
    if (type == NULL || type->type != LD_JSON_ARRAY) {
        return type == NULL ? LD_ALL_TYPES : read_type_name(work, type);
    }
    unsigned types = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        types |= read_type_name(work, &type->items[i]);
    }
    return (types & LD_TYPE_BIT(LD_JSON_NUMBER)) != 0 ? types & LD_ALL_TYPES : types;
}

static const struct ld_clause *read_rules(struct ld_schema_workspace *work,
                                          const struct ld_subschema *subschema,
                                          enum ld_json_type type, bool are_integers,
                                          ld_formula_array *conjuncts) {
    switch (type) {
    case LD_JSON_NUMBER:
        return ld_read_numbers(work, subschema, are_integers);
    case LD_JSON_STRING:
        return ld_read_strings(work, subschema, conjuncts);
    case LD_JSON_ARRAY:
        return ld_read_arrays(work, subschema, conjuncts);
    default:
        return ld_read_objects(work, subschema, conjuncts);
    }
}

static struct ld_formula *read_typed(struct ld_schema_workspace *work,
                                     const struct ld_subschema *subschema,
                                     ld_formula_array *conjuncts) {
    unsigned types = read_types(work, subschema->keywords.at[LD_KEYWORD_TYPE]);
    bool are_integers = (types & INTEGER_BIT) != 0;
    unsigned integers = are_integers ? LD_TYPE_BIT(LD_JSON_NUMBER) : 0;
    types = (types & LD_ALL_TYPES) | integers;
    unsigned ruled = (subschema->keywords.ruled_types | integers) & types;
    if (ruled == 0) {
        return ld_formula_of_types(work, types);
    }
    const struct ld_clause *clauses[LD_JSON_TYPES];
    size_t count = 0;
    for (unsigned type = 0; type < LD_JSON_TYPES; type++) {
        if ((types & LD_TYPE_BIT(type)) != 0) {
            clauses[count] = (ruled & LD_TYPE_BIT(type)) == 0
                                 ? work->whole[type]
                                 : read_rules(work, subschema, type, are_integers, conjuncts);
            count += clauses[count] != NULL;
        }
    }
    return ld_formula_of(work, (struct ld_clauses){clauses, count});
}

/* Types that have no rules just filter the constants. */
static struct ld_formula *among(struct ld_schema_workspace *work, struct ld_formula *typed,
                                const struct ld_json *values, size_t count) {
    struct ld_formula *constants = ld_read_constants(work, values, count, typed->possible);
    return ld_formula_and(work, constants, typed);
}

/* Draft 3 had this form. Beside a type other than object, nothing else would read it. */
static void refuse_required_flag(struct ld_schema_workspace *work, const struct ld_json *required) {
    if (required != NULL && required->type == LD_JSON_TRUE) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, required,
                     "expected an array, not true; list the key in the \"required\" of its object");
    }
}

/* All that the subschema says without applying another to the same value. */
static struct ld_formula *read_own(struct ld_schema_workspace *work,
                                   const struct ld_subschema *subschema,
                                   ld_formula_array *conjuncts) {
    const struct ld_json *const *at = subschema->keywords.at;
    refuse_required_flag(work, at[LD_KEYWORD_REQUIRED]);
    struct ld_formula *own = read_typed(work, subschema, conjuncts);
    if (at[LD_KEYWORD_CONST] != NULL) {
        work->origin = at[LD_KEYWORD_CONST];
        own = among(work, own, at[LD_KEYWORD_CONST], 1);
    }
    if (at[LD_KEYWORD_ENUM] != NULL) {
        work->origin = ld_expect(work, at[LD_KEYWORD_ENUM], LD_JSON_ARRAY);
        own = among(work, own, work->origin->items, work->origin->count);
    }
    return own;
}

/* ---- Applicators ---- */

static struct ld_formula *read_list(struct ld_schema_workspace *work,
                                    const struct ld_subschema *subschema,
                                    const struct ld_json *list, enum ld_formula_kind kind) {
    uint32_t count = ld_expect(work, list, LD_JSON_ARRAY)->count;
    struct ld_formula **operands = LD_WORK_NEW(work, struct ld_formula *, count);
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = ld_read_inner(work, subschema, &list->items[i]);
    }
    return ld_formula_join(work, kind, operands, count);
}

static struct ld_formula *choose(struct ld_schema_workspace *work, struct ld_formula *condition,
                                 struct ld_formula *then, struct ld_formula *otherwise) {
    if (then == otherwise) {
        return then;
    }
    return ld_formula_or(work, ld_formula_and(work, condition, then),
                         ld_formula_and(work, ld_formula_not(work, condition), otherwise));
}

static struct ld_formula *read_conditional(struct ld_schema_workspace *work,
                                           const struct ld_subschema *subschema) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_formula *condition = ld_read_inner(work, subschema, at[LD_KEYWORD_IF]);
    struct ld_formula *then = ld_read_inner(work, subschema, at[LD_KEYWORD_THEN]);
    return choose(work, condition, then, ld_read_inner(work, subschema, at[LD_KEYWORD_ELSE]));
}

static struct ld_formula *read_dependencies(struct ld_schema_workspace *work,
                                            const struct ld_subschema *subschema,
                                            enum ld_keyword keyword) {
    const struct ld_json *map = ld_expect(work, subschema->keywords.at[keyword], LD_JSON_OBJECT);
    struct ld_formula **operands = LD_WORK_NEW(work, struct ld_formula *, map->count);
    for (uint32_t i = 0; i < map->count; i++) {
        const struct ld_json *value = &map->members[i].value;
        bool lists_keys = keyword == LD_KEYWORD_DEPENDENCIES
                              ? value->type == LD_JSON_ARRAY
                              : keyword == LD_KEYWORD_DEPENDENT_REQUIRED;
        struct ld_formula *then =
            lists_keys ? ld_read_required(work, value) : ld_read_inner(work, subschema, value);
        operands[i] =
            choose(work, ld_formula_has_key(work, map->members[i].key), then, work->anything);
    }
    return ld_formula_join(work, LD_FORMULA_ALL, operands, map->count);
}

static struct ld_formula *read_applicator(struct ld_schema_workspace *work,
                                          const struct ld_subschema *subschema,
                                          enum ld_keyword keyword) {
    const struct ld_json *value = subschema->keywords.at[keyword];
    work->origin = value;
    switch (keyword) {
    case LD_KEYWORD_ALL_OF:
        return read_list(work, subschema, value, LD_FORMULA_ALL);
    case LD_KEYWORD_ANY_OF:
        return read_list(work, subschema, value, LD_FORMULA_ANY);
    case LD_KEYWORD_ONE_OF:
        return read_list(work, subschema, value, LD_FORMULA_ONE);
    case LD_KEYWORD_NOT:
        return ld_formula_not(work, ld_read_inner(work, subschema, value));
    case LD_KEYWORD_IF:
        return read_conditional(work, subschema);
    case LD_KEYWORD_PROPERTY_NAMES:
        return ld_formula_of_names(work, ld_read_inner(work, subschema, value));
    case LD_KEYWORD_UNEVALUATED_ITEMS:
        return ld_read_unevaluated(work, subschema, LD_JSON_ARRAY);
    case LD_KEYWORD_UNEVALUATED_PROPERTIES:
        return ld_read_unevaluated(work, subschema, LD_JSON_OBJECT);
    case LD_KEYWORD_DEPENDENCIES:
    case LD_KEYWORD_DEPENDENT_REQUIRED:
    case LD_KEYWORD_DEPENDENT_SCHEMAS:
        return read_dependencies(work, subschema, keyword);
    default:
        return ld_formula_reference(work, ld_subschema_follow(work, subschema, keyword));
    }
}

#define BIT(name) LD_KEYWORD_BIT(LD_KEYWORD_##name)
#define BASES (BIT(REF) | BIT(DYNAMIC_REF) | BIT(RECURSIVE_REF) | BIT(ALL_OF))
#define APPLICATORS                                                                                \
    (BASES | BIT(ANY_OF) | BIT(ONE_OF) | BIT(NOT) | BIT(IF) | BIT(PROPERTY_NAMES) |                \
     BIT(UNEVALUATED_ITEMS) | BIT(UNEVALUATED_PROPERTIES) | BIT(DEPENDENCIES) |                    \
     BIT(DEPENDENT_REQUIRED) | BIT(DEPENDENT_SCHEMAS))

#define CONDITIONS (BIT(IF) | BIT(DEPENDENCIES) | BIT(DEPENDENT_SCHEMAS))
#define UNIONS (BIT(ANY_OF) | BIT(ONE_OF))
#define OUTLINES                                                                                   \
    (BASES | BIT(PROPERTIES) | BIT(ITEMS) | BIT(PREFIX_ITEMS) | BIT(PATTERN_PROPERTIES))

/* A condition gives no key an order. Nor does a union, to the keys at any depth that its
 * neighbours list. One without neighbours changes nothing, so its branches share their shapes with
 * other uses of the same subschemas. */
static enum ld_order order_under(enum ld_order outer, uint64_t keyword, uint64_t neighbours) {
    if (outer == LD_ORDER_NONE || (keyword & CONDITIONS) != 0) {
        return LD_ORDER_NONE;
    }
    return (keyword & UNIONS) != 0 && (neighbours & OUTLINES) != 0 ? LD_ORDER_KEPT_IF_NEW : outer;
}

static void read_applicators(struct ld_schema_workspace *work, const struct ld_subschema *subschema,
                             uint64_t keywords, ld_formula_array *conjuncts) {
    for (; keywords != 0; keywords &= keywords - 1) {
        int keyword = __builtin_ctzll(keywords);
        bool was_in_branch = work->is_in_branch;
        enum ld_order outer = work->order;
        work->order = order_under(outer, LD_KEYWORD_BIT(keyword), subschema->keywords.present);
        work->is_in_branch |= (LD_KEYWORD_BIT(keyword) & BASES) == 0;
        struct ld_formula *formula = read_applicator(work, subschema, keyword);
        work->is_in_branch = was_in_branch;
        work->order = outer;
        LD_WORK_PUSH(work, conjuncts, formula);
    }
}

/* The keys of a `$ref` or `allOf` come first if it is written before `properties`. */
static uint64_t leading_bases(const struct ld_keywords *keywords) {
    const struct ld_json *properties = keywords->at[LD_KEYWORD_PROPERTIES];
    uint64_t leading = 0;
    for (uint64_t left = keywords->present & BASES; left != 0; left &= left - 1) {
        int keyword = __builtin_ctzll(left);
        bool leads = properties == NULL || keywords->at[keyword] < properties;
        leading |= leads ? LD_KEYWORD_BIT(keyword) : 0;
    }
    return leading;
}

struct ld_formula *ld_read_subschema(struct ld_schema_workspace *work,
                                     const struct ld_subschema *subschema,
                                     const struct ld_json *schema) {
    const struct ld_json *outer = work->origin;
    struct ld_formula *room[4];
    ld_formula_array conjuncts = {room, 0, LD_COUNT_OF(room)};
    uint64_t leading = leading_bases(&subschema->keywords);
    read_applicators(work, subschema, leading, &conjuncts);
    work->origin = schema;
    struct ld_formula *own = read_own(work, subschema, &conjuncts);
    if (own != work->anything) {
        LD_WORK_PUSH(work, &conjuncts, own);
    }
    read_applicators(work, subschema, subschema->keywords.present & APPLICATORS & ~leading,
                     &conjuncts);
    work->origin = schema;
    struct ld_formula *all =
        ld_formula_join(work, LD_FORMULA_ALL, conjuncts.items, conjuncts.count);
    work->origin = outer;
    return all;
}

struct ld_formula *ld_read_schema(struct ld_schema_workspace *work, struct ld_site site) {
    struct ld_subschema subschema;
    if (!ld_site_open(work, site, &subschema)) {
        return site.schema->type == LD_JSON_TRUE ? work->anything : work->nothing;
    }
    return ld_read_subschema(work, &subschema, site.schema);
}

struct ld_formula *ld_read_inner(struct ld_schema_workspace *work, const struct ld_subschema *outer,
                                 const struct ld_json *schema) {
    return schema == NULL ? work->anything : ld_read_schema(work, ld_site_within(outer, schema));
}
