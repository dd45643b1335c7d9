/* Numbers and strings are judged by the clauses that the compiler makes, a keyword at a time. */
#include "mask/schema/review/assertions.h"

#include "base/utf8.h"
#include "mask/schema/read/subschema.h"

static const struct ld_violation none;

static struct ld_violation violation(const struct ld_json *keyword, const struct ld_json *value,
                                     const char *complaint) {
    return (struct ld_violation){keyword, value, .complaint = complaint};
}

/* The subschema without its other keywords. */
static struct ld_subschema with_only(const struct ld_subschema *subschema, enum ld_keyword first,
                                     enum ld_keyword second) {
    struct ld_subschema part = {.scope = subschema->scope};
    part.keywords.at[first] = subschema->keywords.at[first];
    part.keywords.at[second] = subschema->keywords.at[second];
    return part;
}

/* ---- Any value ---- */

const struct ld_json *ld_member_with(struct ld_schema_workspace *work, const struct ld_json *object,
                                     struct ld_bytes key) {
    uint32_t count = object != NULL && object->type == LD_JSON_OBJECT ? object->count : 0;
    ld_work_charge(work, 1 + count / 8);
    for (uint32_t i = count; i-- > 0;) {
        if (ld_bytes_equal(object->members[i].key, key)) {
            return &object->members[i].value;
        }
    }
    return NULL;
}

static bool are_equal(struct ld_schema_workspace *work, const struct ld_json *a,
                      const struct ld_json *b) {
    ld_work_charge(work, 1);
    if (b == NULL || a->type != b->type) {
        return false;
    }
    if (a->type == LD_JSON_NUMBER) {
        return ld_decimal_compare(ld_expect_number(work, a), ld_expect_number(work, b)) == 0;
    }
    if (a->type == LD_JSON_STRING) {
        return ld_bytes_equal(ld_json_text(a), ld_json_text(b));
    }
    bool is_equal = a->type < LD_JSON_ARRAY || a->count == b->count;
    for (uint32_t i = 0; is_equal && a->type >= LD_JSON_ARRAY && i < a->count; i++) {
        is_equal = a->type == LD_JSON_ARRAY ? are_equal(work, &a->items[i], &b->items[i])
                                            : are_equal(work, &a->members[i].value,
                                                        ld_member_with(work, b, a->members[i].key));
    }
    return is_equal;
}

static bool is_among(struct ld_schema_workspace *work, const struct ld_json *value,
                     const struct ld_json *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (are_equal(work, value, &values[i])) {
            return true;
        }
    }
    return false;
}

static bool has_type(struct ld_schema_workspace *work, const struct ld_json *value,
                     const struct ld_json *type) {
    static const char *const names[LD_JSON_TYPES] = {
        "null", "boolean", "boolean", "number", "string", "array", "object",
    };
    if (type->type == LD_JSON_ARRAY) {
        bool has_one = false;
        for (uint32_t i = 0; i < type->count && !has_one; i++) {
            has_one = has_type(work, value, &type->items[i]);
        }
        return has_one;
    }
    struct ld_bytes name = ld_json_text(ld_expect(work, type, LD_JSON_STRING));
    return ld_bytes_is(name, names[value->type]) ||
           (ld_bytes_is(name, "integer") && value->type == LD_JSON_NUMBER &&
            ld_decimal_is_integer(ld_expect_number(work, value)));
}

struct ld_violation ld_assert_identity(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       const struct ld_json *value) {
    static const char *const complaints[LD_JSON_TYPES] = {
        "is null",     "is false",    "is true",      "is a number",
        "is a string", "is an array", "is an object",
    };
    const struct ld_json *const *at = subschema->keywords.at;
    if (at[LD_KEYWORD_TYPE] != NULL && !has_type(work, value, at[LD_KEYWORD_TYPE])) {
        bool is_fraction =
            value->type == LD_JSON_NUMBER && !ld_decimal_is_integer(ld_expect_number(work, value));
        return (struct ld_violation){
            at[LD_KEYWORD_TYPE], value,
            is_fraction ? "is a number with a fraction" : complaints[value->type], .is_type = true};
    }
    if (at[LD_KEYWORD_CONST] != NULL && !are_equal(work, value, at[LD_KEYWORD_CONST])) {
        return (struct ld_violation){at[LD_KEYWORD_CONST], value, "is not that constant",
                                     .is_constant = true};
    }
    const struct ld_json *listed = ld_expect(work, at[LD_KEYWORD_ENUM], LD_JSON_ARRAY);
    if (at[LD_KEYWORD_ENUM] != NULL && !is_among(work, value, listed->items, listed->count)) {
        return (struct ld_violation){listed, value, "is not among those that are listed",
                                     .is_constant = listed->count == 1};
    }
    return none;
}

/* ---- Each type ---- */

static struct ld_violation assert_number(struct ld_schema_workspace *work,
                                         const struct ld_subschema *subschema,
                                         const struct ld_json *value) {
    /* In draft 4, an exclusive keyword is a flag that changes its partner. */
    static const struct {
        enum ld_keyword keyword;
        enum ld_keyword partner;
        const char *complaint;
    } rules[] = {
        {LD_KEYWORD_MINIMUM, LD_KEYWORD_MINIMUM, "is too small"},
        {LD_KEYWORD_MAXIMUM, LD_KEYWORD_MAXIMUM, "is too large"},
        {LD_KEYWORD_EXCLUSIVE_MINIMUM, LD_KEYWORD_MINIMUM, "is too small"},
        {LD_KEYWORD_EXCLUSIVE_MAXIMUM, LD_KEYWORD_MAXIMUM, "is too large"},
        {LD_KEYWORD_MULTIPLE_OF, LD_KEYWORD_MULTIPLE_OF, "is no multiple of it"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(rules); i++) {
        const struct ld_json *keyword = subschema->keywords.at[rules[i].keyword];
        if (keyword == NULL) {
            continue;
        }
        struct ld_subschema part = with_only(subschema, rules[i].keyword, rules[i].partner);
        const struct ld_clause *clause = ld_read_numbers(work, &part, false);
        if (clause == NULL || !ld_numbers_contain(clause->numbers, ld_expect_number(work, value))) {
            return violation(keyword, value, rules[i].complaint);
        }
    }
    return none;
}

/* A string's size is in characters. */
static struct ld_violation assert_size(struct ld_schema_workspace *work,
                                       const struct ld_json *least, const struct ld_json *most,
                                       const struct ld_json *value) {
    static const char *const complaints[LD_JSON_TYPES][2] = {
        [LD_JSON_STRING] = {"is too short", "is too long"},
        [LD_JSON_ARRAY] = {"has too few items", "has too many items"},
        [LD_JSON_OBJECT] = {"has too few keys", "has too many keys"},
    };
    size_t size =
        value->type == LD_JSON_STRING ? ld_utf8_length(ld_json_text(value)) : value->count;
    if (size < ld_expect_minimum(work, least)) {
        return violation(least, value, complaints[value->type][0]);
    }
    return size > ld_expect_maximum(work, most) ? violation(most, value, complaints[value->type][1])
                                                : none;
}

bool ld_pattern_matches(struct ld_schema_workspace *work, const struct ld_json *place,
                        struct ld_bytes pattern, struct ld_bytes text) {
    ld_term term;
    return ld_read_pattern(work, place, pattern, &term) != NULL ||
           ld_term_matches(work->pool, term, text);
}

static struct ld_violation assert_string(struct ld_schema_workspace *work,
                                         const struct ld_subschema *subschema,
                                         const struct ld_json *value) {
    const struct ld_json *const *at = subschema->keywords.at;
    const struct ld_json *pattern = at[LD_KEYWORD_PATTERN];
    struct ld_bytes text = ld_json_text(value);
    if (pattern != NULL &&
        !ld_pattern_matches(work, pattern, ld_json_text(ld_expect(work, pattern, LD_JSON_STRING)),
                            text)) {
        return violation(pattern, value, "does not match it");
    }
    if (at[LD_KEYWORD_FORMAT] != NULL) {
        struct ld_subschema part = with_only(subschema, LD_KEYWORD_FORMAT, LD_KEYWORD_PATTERN);
        const struct ld_clause *clause = ld_read_strings(work, &part, &(ld_formula_array){0});
        if (clause == NULL || !ld_term_matches(work->pool, ld_clause_term(work, clause), text)) {
            return (struct ld_violation){at[LD_KEYWORD_FORMAT], value, "does not have the format",
                                         .key = at[LD_KEYWORD_FORMAT]};
        }
    }
    return assert_size(work, at[LD_KEYWORD_MIN_LENGTH], at[LD_KEYWORD_MAX_LENGTH], value);
}

static struct ld_violation assert_array(struct ld_schema_workspace *work,
                                        const struct ld_json *const *at,
                                        const struct ld_json *array) {
    const struct ld_json *unique = at[LD_KEYWORD_UNIQUE_ITEMS];
    for (uint32_t i = 0; unique != NULL && unique->type == LD_JSON_TRUE && i < array->count; i++) {
        if (is_among(work, &array->items[i], array->items, i)) {
            return violation(unique, &array->items[i], "repeats an earlier item");
        }
    }
    return assert_size(work, at[LD_KEYWORD_MIN_ITEMS], at[LD_KEYWORD_MAX_ITEMS], array);
}

struct ld_violation ld_assert_keys(struct ld_schema_workspace *work, const struct ld_json *names,
                                   const struct ld_json *object) {
    names = ld_expect(work, names, LD_JSON_ARRAY);
    for (uint32_t i = 0; i < names->count; i++) {
        const struct ld_json *name = ld_expect(work, &names->items[i], LD_JSON_STRING);
        if (ld_member_with(work, object, ld_json_text(name)) == NULL) {
            return (struct ld_violation){names, object, "lacks the key", .key = name};
        }
    }
    return none;
}

struct ld_violation ld_assert_rules(struct ld_schema_workspace *work,
                                    const struct ld_subschema *subschema,
                                    const struct ld_json *value) {
    const struct ld_json *const *at = subschema->keywords.at;
    switch (value->type) {
    case LD_JSON_NUMBER:
        return assert_number(work, subschema, value);
    case LD_JSON_STRING:
        return assert_string(work, subschema, value);
    case LD_JSON_ARRAY:
        return assert_array(work, at, value);
    case LD_JSON_OBJECT: {
        struct ld_violation missing = ld_assert_keys(work, at[LD_KEYWORD_REQUIRED], value);
        return missing.keyword != NULL ? missing
                                       : assert_size(work, at[LD_KEYWORD_MIN_PROPERTIES],
                                                     at[LD_KEYWORD_MAX_PROPERTIES], value);
    }
    default:
        return none;
    }
}
