#include "mask/schema/read/keywords.h"

#define TYPE(name) LD_TYPE_BIT(LD_JSON_##name)
#define NAME(text) text, sizeof(text) - 1

static const struct description {
    const char *name;
    size_t size;
    enum ld_draft since;
    unsigned type;
    enum ld_contents contents;
} descriptions[LD_KEYWORDS] = {
    [LD_KEYWORD_IF] = {NAME("if"), LD_DRAFT_7, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_OLD_ID] = {NAME("id"), LD_DRAFT_4, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ID] = {NAME("$id"), LD_DRAFT_6, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_NOT] = {NAME("not"), LD_DRAFT_4, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_TYPE] = {NAME("type"), LD_DRAFT_4, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_REF] = {NAME("$ref"), LD_DRAFT_4, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ENUM] = {NAME("enum"), LD_DRAFT_4, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_THEN] = {NAME("then"), LD_DRAFT_7, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_ELSE] = {NAME("else"), LD_DRAFT_7, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_ITEMS] = {NAME("items"), LD_DRAFT_4, TYPE(ARRAY), LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_CONST] = {NAME("const"), LD_DRAFT_6, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ALL_OF] = {NAME("allOf"), LD_DRAFT_4, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_ANY_OF] = {NAME("anyOf"), LD_DRAFT_4, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_ONE_OF] = {NAME("oneOf"), LD_DRAFT_4, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_DEFS] = {NAME("$defs"), LD_DRAFT_4, 0, LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_FORMAT] = {NAME("format"), LD_DRAFT_4, TYPE(STRING), LD_HOLDS_DATA},
    [LD_KEYWORD_PATTERN] = {NAME("pattern"), LD_DRAFT_4, TYPE(STRING), LD_HOLDS_DATA},
    [LD_KEYWORD_MINIMUM] = {NAME("minimum"), LD_DRAFT_4, TYPE(NUMBER), LD_HOLDS_DATA},
    [LD_KEYWORD_MAXIMUM] = {NAME("maximum"), LD_DRAFT_4, TYPE(NUMBER), LD_HOLDS_DATA},
    [LD_KEYWORD_ANCHOR] = {NAME("$anchor"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_REQUIRED] = {NAME("required"), LD_DRAFT_4, TYPE(OBJECT), LD_HOLDS_DATA},
    [LD_KEYWORD_MIN_ITEMS] = {NAME("minItems"), LD_DRAFT_4, TYPE(ARRAY), LD_HOLDS_DATA},
    [LD_KEYWORD_MAX_ITEMS] = {NAME("maxItems"), LD_DRAFT_4, TYPE(ARRAY), LD_HOLDS_DATA},
    [LD_KEYWORD_CONTAINS] = {NAME("contains"), LD_DRAFT_6, TYPE(ARRAY), LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_MIN_LENGTH] = {NAME("minLength"), LD_DRAFT_4, TYPE(STRING), LD_HOLDS_DATA},
    [LD_KEYWORD_MAX_LENGTH] = {NAME("maxLength"), LD_DRAFT_4, TYPE(STRING), LD_HOLDS_DATA},
    [LD_KEYWORD_PROPERTIES] = {NAME("properties"), LD_DRAFT_4, TYPE(OBJECT),
                               LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_MULTIPLE_OF] = {NAME("multipleOf"), LD_DRAFT_4, TYPE(NUMBER), LD_HOLDS_DATA},
    [LD_KEYWORD_DEFINITIONS] = {NAME("definitions"), LD_DRAFT_4, 0, LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_UNIQUE_ITEMS] = {NAME("uniqueItems"), LD_DRAFT_4, TYPE(ARRAY), LD_HOLDS_DATA},
    [LD_KEYWORD_PREFIX_ITEMS] = {NAME("prefixItems"), LD_DRAFT_2020, TYPE(ARRAY), LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_MIN_CONTAINS] = {NAME("minContains"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_MAX_CONTAINS] = {NAME("maxContains"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_DYNAMIC_REF] = {NAME("$dynamicRef"), LD_DRAFT_2020, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_DEPENDENCIES] = {NAME("dependencies"), LD_DRAFT_4, 0, LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_MIN_PROPERTIES] = {NAME("minProperties"), LD_DRAFT_4, TYPE(OBJECT), LD_HOLDS_DATA},
    [LD_KEYWORD_MAX_PROPERTIES] = {NAME("maxProperties"), LD_DRAFT_4, TYPE(OBJECT), LD_HOLDS_DATA},
    [LD_KEYWORD_PROPERTY_NAMES] = {NAME("propertyNames"), LD_DRAFT_6, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_RECURSIVE_REF] = {NAME("$recursiveRef"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_DYNAMIC_ANCHOR] = {NAME("$dynamicAnchor"), LD_DRAFT_2020, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ADDITIONAL_ITEMS] = {NAME("additionalItems"), LD_DRAFT_4, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_EXCLUSIVE_MINIMUM] = {NAME("exclusiveMinimum"), LD_DRAFT_4, TYPE(NUMBER),
                                      LD_HOLDS_DATA},
    [LD_KEYWORD_EXCLUSIVE_MAXIMUM] = {NAME("exclusiveMaximum"), LD_DRAFT_4, TYPE(NUMBER),
                                      LD_HOLDS_DATA},
    [LD_KEYWORD_DEPENDENT_SCHEMAS] = {NAME("dependentSchemas"), LD_DRAFT_2019, 0,
                                      LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_UNEVALUATED_ITEMS] = {NAME("unevaluatedItems"), LD_DRAFT_2019, 0, LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_RECURSIVE_ANCHOR] = {NAME("$recursiveAnchor"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ALIASES] = {NAME("x-logitd-aliases"), LD_DRAFT_4, TYPE(OBJECT), LD_HOLDS_DATA},
    [LD_KEYWORD_PATTERN_PROPERTIES] = {NAME("patternProperties"), LD_DRAFT_4, TYPE(OBJECT),
                                       LD_HOLDS_NAMED_SCHEMAS},
    [LD_KEYWORD_DEPENDENT_REQUIRED] = {NAME("dependentRequired"), LD_DRAFT_2019, 0, LD_HOLDS_DATA},
    [LD_KEYWORD_ADDITIONAL_PROPERTIES] = {NAME("additionalProperties"), LD_DRAFT_4, TYPE(OBJECT),
                                          LD_HOLDS_SCHEMAS},
    [LD_KEYWORD_UNEVALUATED_PROPERTIES] = {NAME("unevaluatedProperties"), LD_DRAFT_2019, 0,
                                           LD_HOLDS_SCHEMAS},
};

enum {
    LONGEST_NAME = sizeof "unevaluatedProperties" - 1
};

/* For each size, the first keyword whose name is at least that long. */
static uint8_t first_of_size[LONGEST_NAME + 2];

__attribute__((constructor)) static void index_names(void) {
    uint8_t keyword = 0;
    for (size_t size = 0; size < LD_COUNT_OF(first_of_size); size++) {
        while (keyword < LD_KEYWORDS && descriptions[keyword].size < size) {
            keyword++;
        }
        first_of_size[size] = keyword;
    }
}

enum ld_contents ld_keyword_contents(enum ld_keyword keyword) {
    return descriptions[keyword].contents;
}

const char *ld_keyword_name(enum ld_keyword keyword) {
    return descriptions[keyword].name;
}

unsigned ld_keyword_types(enum ld_keyword keyword) {
    return descriptions[keyword].type;
}

enum ld_keyword ld_keyword_named(struct ld_bytes key) {
    if (key.size > LONGEST_NAME) {
        return LD_KEYWORDS;
    }
    for (unsigned i = first_of_size[key.size]; i < first_of_size[key.size + 1]; i++) {
        const char *name = descriptions[i].name;
        if (name[1] == (char)key.data[1] && memcmp(name, key.data, key.size) == 0) {
            return i;
        }
    }
    return LD_KEYWORDS;
}

void ld_keywords_gather(const struct ld_json *schema, enum ld_draft draft,
                        struct ld_keywords *keywords) {
    *keywords = (struct ld_keywords){0};
    for (uint32_t i = 0; i < schema->count; i++) {
        enum ld_keyword keyword = ld_keyword_named(schema->members[i].key);
        if (keyword != LD_KEYWORDS && draft >= descriptions[keyword].since) {
            keywords->present |= LD_KEYWORD_BIT(keyword);
            keywords->ruled_types |= descriptions[keyword].type;
            keywords->at[keyword] = &schema->members[i].value;
        }
    }
}

static bool mentions(struct ld_bytes text, const char *part) {
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

bool ld_states_draft_4(const struct ld_json *schema) {
    const struct ld_json *stated = ld_json_get(schema, "$schema");
    return stated != NULL && stated->type == LD_JSON_STRING &&
           mentions(ld_json_text(stated), "/draft-04/");
}

enum ld_draft ld_draft_of(struct ld_schema_workspace *work, const struct ld_json *schema,
                          enum ld_draft inherited) {
    static const char *const paths[LD_DRAFT_UNSTATED] = {
        [LD_DRAFT_4] = "/draft-04/",         [LD_DRAFT_6] = "/draft-06/",
        [LD_DRAFT_7] = "/draft-07/",         [LD_DRAFT_2019] = "/draft/2019-09/",
        [LD_DRAFT_2020] = "/draft/2020-12/",
    };
    const struct ld_json *stated = ld_json_get(schema, "$schema");
    if (stated == NULL) {
        return inherited;
    }
    struct ld_bytes uri = ld_json_text(ld_expect(work, stated, LD_JSON_STRING));
    for (unsigned draft = 0; draft < LD_DRAFT_UNSTATED; draft++) {
        if (mentions(uri, paths[draft])) {
            work->has_draft_4 |= draft == LD_DRAFT_4;
            return draft;
        }
    }
    if (mentions(uri, "json-schema.org/draft-0")) {
        ld_work_fail(work, LD_UNSUPPORTED, stated,
                     "%s is not among drafts 4, 6, 7, 2019-09 and 2020-12", ld_quote(uri).text);
    }
    return LD_DRAFT_UNSTATED;
}

/* ---- Values ---- */

const struct ld_json *ld_expect(struct ld_schema_workspace *work, const struct ld_json *value,
                                enum ld_json_type type) {
    static const struct ld_json empty = {.type = LD_JSON_NULL};
    static const char *const names[LD_JSON_TYPES] = {
        "null", "false", "true", "a number", "a string", "an array", "an object",
    };
    if (value != NULL && value->type != type) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, value, "expected %s, not %s", names[type],
                     names[value->type]);
    }
    return value != NULL ? value : &empty;
}

struct ld_decimal ld_expect_number(struct ld_schema_workspace *work, const struct ld_json *value) {
    struct ld_bytes text = ld_json_text(ld_expect(work, value, LD_JSON_NUMBER));
    struct ld_decimal decimal;
    if (!ld_decimal_parse(text, LD_WORK_NEW(work, uint8_t, text.size), &decimal)) {
        ld_work_fail(work, LD_LIMIT_EXCEEDED, value,
                     "the number's exponent or length is past the limit of %d",
                     LD_DECIMAL_MAX_EXPONENT);
    }
    return decimal;
}

/* Stops at LD_ENDLESS. */
static uint32_t expect_count(struct ld_schema_workspace *work, const struct ld_json *value) {
    struct ld_decimal decimal = ld_expect_number(work, value);
    if (decimal.negative || !ld_decimal_is_integer(decimal)) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, value, "expected an integer from 0 up, not %s",
                     ld_quote(ld_json_text(value)).text);
    }
    uint64_t count = 0;
    for (int32_t place = ld_decimal_magnitude(decimal); place-- > 0 && count < LD_ENDLESS;) {
        count = count * 10 + (uint64_t)ld_decimal_digit(decimal, place);
    }
    return count < LD_ENDLESS ? (uint32_t)count : LD_ENDLESS;
}

uint32_t ld_expect_minimum(struct ld_schema_workspace *work, const struct ld_json *value) {
    uint32_t count = value == NULL ? 0 : expect_count(work, value);
    if (count == LD_ENDLESS) {
        ld_work_fail(work, LD_LIMIT_EXCEEDED, value, "a minimum must be below %d", LD_ENDLESS);
    }
    return count;
}

uint32_t ld_expect_maximum(struct ld_schema_workspace *work, const struct ld_json *value) {
    uint32_t count = value == NULL ? LD_ENDLESS : expect_count(work, value);
    return count == LD_ENDLESS ? LD_UNBOUNDED : count;
}
