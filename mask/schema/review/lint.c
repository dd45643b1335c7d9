/* Visits every subschema, whether or not anything refers to it, and judges how it is written. Then
 * visits those that the root leads to, and judges what they allow. */
#include <stdarg.h>
#include <stdio.h>

#include "mask/schema/logic/expand.h"
#include "mask/schema/read/mistakes.h"
#include "mask/schema/read/near_miss.h"
#include "mask/schema/read/scope.h"
#include "mask/schema/review/blame.h"
#include "mask/schema/review/review.h"

enum {
    MOST_WARNINGS = 50 /* each takes a search of the document */
};

struct linter {
    struct ld_schema_workspace *work;
    ld_warn *warn;
    void *context;
    unsigned count;
    LD_ARRAY(struct ld_site) used; /* the subschemas that the root is known to lead to */
    uint32_t use_walk;
    uint32_t blame_walk;
};

__attribute__((format(printf, 3, 4))) static void
warn_at(struct linter *linter, const struct ld_json *place, const char *format, ...) {
    if (linter->count++ == MOST_WARNINGS) {
        linter->warn(linter->context, "there are more, which are not shown");
        ld_work_abandon(linter->work);
    }
    struct ld_error warning = {.code = LD_INVALID_ARGUMENT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    ld_work_name_place(linter->work, place, &warning);
    linter->warn(linter->context, warning.message);
}

/* ---- How it is written ---- */

/* Whether `type` is absent, or has that name among its own. */
static bool allows(const struct ld_json *type, const char *name) {
    if (type == NULL || type->type != LD_JSON_ARRAY) {
        return type == NULL || type->type != LD_JSON_STRING ||
               ld_bytes_is(ld_json_text(type), name);
    }
    for (uint32_t i = 0; i < type->count; i++) {
        if (allows(&type->items[i], name)) {
            return true;
        }
    }
    return false;
}

static void lint_format(struct linter *linter, const struct ld_json *format) {
    ld_term term;
    if (format->type != LD_JSON_STRING || ld_bytes_is(ld_json_text(format), LD_DIVIDED_FORMAT) ||
        ld_term_format(linter->work->pool, ld_json_text(format), &term)) {
        return;
    }
    struct ld_quoted name = ld_quote(ld_json_text(format));
    const char *meant = ld_format_meant(ld_json_text(format));
    if (meant != NULL) {
        warn_at(linter, format, "%s is no format, and has no effect; did you mean \"%s\"?",
                name.text, meant);
    } else {
        warn_at(linter, format, "%s is not among the formats that are enforced", name.text);
    }
}

/* A required key that is not listed may have any value, and the listed one stays optional. */
static void lint_required(struct linter *linter, const struct ld_json *required,
                          const struct ld_json *properties) {
    if (properties == NULL || properties->type != LD_JSON_OBJECT ||
        required->type != LD_JSON_ARRAY) {
        return;
    }
    for (uint32_t i = 0; i < required->count && required->items[i].type == LD_JSON_STRING; i++) {
        struct ld_bytes key = ld_json_text(&required->items[i]);
        bool is_listed = false;
        ld_work_charge(linter->work, properties->count / 8);
        for (uint32_t j = 0; j < properties->count && !is_listed; j++) {
            is_listed = ld_bytes_equal(key, properties->members[j].key);
        }
        for (uint32_t j = 0; j < properties->count && !is_listed; j++) {
            ld_work_charge(linter->work, 4);
            if (ld_is_near_miss(key, properties->members[j].key)) {
                warn_at(linter, required, "%s is not among the properties; did you mean %s?",
                        ld_quote(key).text, ld_quote(properties->members[j].key).text);
                break;
            }
        }
    }
}

/* Its value is a schema, and so passes for a property. */
static void lint_properties(struct linter *linter, const struct ld_json *properties) {
    for (uint32_t i = 0; properties->type == LD_JSON_OBJECT && i < properties->count; i++) {
        const struct ld_json_member *member = &properties->members[i];
        if (member->value.type == LD_JSON_FALSE &&
            ld_keyword_named(member->key) == LD_KEYWORD_ADDITIONAL_PROPERTIES) {
            warn_at(linter, &member->value,
                    "it is taken for a property; move it beside \"properties\"");
        }
    }
}

static void lint_enum(struct linter *linter, const struct ld_json *values,
                      const struct ld_json *type) {
    if (type == NULL || values->type != LD_JSON_ARRAY) {
        return;
    }
    bool lists_null = false;
    for (uint32_t i = 0; i < values->count; i++) {
        lists_null |= values->items[i].type == LD_JSON_NULL;
    }
    if (lists_null != allows(type, "null")) {
        warn_at(linter, values, "null is not allowed, since \"%s\" leaves it out",
                lists_null ? "type" : "enum");
    }
}

/* NULL for a keyword that is for every type. */
static const char *type_for(enum ld_keyword keyword) {
    static const char *const names[LD_JSON_TYPES] = {[LD_JSON_NUMBER] = "number",
                                                     [LD_JSON_STRING] = "string",
                                                     [LD_JSON_ARRAY] = "array",
                                                     [LD_JSON_OBJECT] = "object"};
    unsigned ruled = ld_keyword_types(keyword);
    return ruled == 0 ? NULL : names[__builtin_ctz(ruled)];
}

static bool is_for_its_type(const struct ld_subschema *subschema, enum ld_keyword keyword) {
    const struct ld_json *type = subschema->keywords.at[LD_KEYWORD_TYPE];
    const char *name = type_for(keyword);
    return name == NULL || allows(type, name) ||
           (ld_keyword_types(keyword) == LD_TYPE_BIT(LD_JSON_NUMBER) && allows(type, "integer"));
}

/* Of a keyword that has an effect, though hardly the one that was meant. */
static void lint_value(struct linter *linter, const struct ld_json *const *at,
                       enum ld_keyword keyword) {
    const struct ld_json *value = at[keyword];
    if (keyword == LD_KEYWORD_REQUIRED) {
        lint_required(linter, value, at[LD_KEYWORD_PROPERTIES]);
    } else if (keyword == LD_KEYWORD_PROPERTIES) {
        lint_properties(linter, value);
    } else if (keyword == LD_KEYWORD_ENUM) {
        lint_enum(linter, value, at[LD_KEYWORD_TYPE]);
    } else if (keyword == LD_KEYWORD_ITEMS && value->type == LD_JSON_ARRAY && value->count == 1 &&
               at[LD_KEYWORD_ADDITIONAL_ITEMS] == NULL && at[LD_KEYWORD_MAX_ITEMS] == NULL) {
        warn_at(linter, value,
                "it is a list, and so for the first item alone; leave out its brackets");
    } else if (keyword == LD_KEYWORD_PATTERN && value->type == LD_JSON_STRING && value->count > 0 &&
               memchr(ld_json_text(value).data, '\b', value->count) != NULL) {
        warn_at(linter, value, "it has a backspace; in JSON, a word boundary is \\\\b");
    }
}

static void lint_keyword(struct linter *linter, const struct ld_subschema *subschema,
                         enum ld_keyword keyword, const struct ld_json *value) {
    const struct ld_json *const *at = subschema->keywords.at;
    bool applies = is_for_its_type(subschema, keyword);
    if (at[keyword] == NULL) {
        bool is_beside_reference =
            at[LD_KEYWORD_REF] != NULL && ld_subschema_draft(subschema) <= LD_DRAFT_7;
        warn_at(linter, value, "it has no effect %s the draft that \"$schema\" names",
                is_beside_reference ? "beside a \"$ref\" in" : "in");
    } else if (at[keyword] != value) {
        warn_at(linter, value, "it is written twice, and only the last counts");
    } else if (keyword == LD_KEYWORD_FORMAT) {
        if (applies) {
            lint_format(linter, value);
        }
    } else if (!applies) {
        warn_at(linter, value, "it has no effect, since it is for the type \"%s\"",
                type_for(keyword));
    } else {
        lint_value(linter, at, keyword);
    }
}

static void lint_member(struct linter *linter, const struct ld_subschema *subschema,
                        const struct ld_json_member *member) {
    enum ld_keyword keyword = ld_keyword_named(member->key);
    const struct ld_json *value = &member->value;
    if (keyword != LD_KEYWORDS) {
        if ((LD_KEYWORD_BIT(keyword) & LD_KEYWORDS_THAT_ONLY_NAME) == 0) {
            lint_keyword(linter, subschema, keyword, value);
        }
    } else if (ld_is_stray_key(member->key)) {
        ld_work_charge(linter->work, LD_KEYWORDS);
        const char *meant = ld_keyword_meant(member);
        if (meant != NULL) {
            warn_at(linter, value, "it is no keyword, and has no effect; did you mean \"%s\"?",
                    meant);
        }
    } else if (ld_bytes_is(member->key, "nullable") && value->type == LD_JSON_TRUE &&
               !allows(subschema->keywords.at[LD_KEYWORD_TYPE], "null")) {
        warn_at(linter, value, "it has no effect; add \"null\" to a list of types");
    }
}

/* Takes an array of schemas too. */
static void lint_site(struct linter *linter, struct ld_site site) {
    const struct ld_json *schema = site.schema;
    for (uint32_t i = 0; schema->type == LD_JSON_ARRAY && i < schema->count; i++) {
        lint_site(linter, (struct ld_site){&schema->items[i], site.around});
    }
    struct ld_subschema subschema;
    if (schema->type != LD_JSON_OBJECT || !ld_site_open(linter->work, site, &subschema)) {
        return;
    }
    struct ld_error mistake;
    if (ld_find_mistake(linter->work->document, schema, &mistake)) {
        warn_at(linter, schema, "%s", mistake.message);
        return;
    }
    for (uint32_t i = 0; i < schema->count; i++) {
        const struct ld_json *value = &schema->members[i].value;
        lint_member(linter, &subschema, &schema->members[i]);
        enum ld_keyword keyword = ld_keyword_named(schema->members[i].key);
        enum ld_contents contents =
            keyword == LD_KEYWORDS ? LD_HOLDS_DATA : ld_keyword_contents(keyword);
        if (contents == LD_HOLDS_SCHEMAS) {
            lint_site(linter, ld_site_within(&subschema, value));
        }
        bool is_map = contents == LD_HOLDS_NAMED_SCHEMAS && value->type == LD_JSON_OBJECT;
        for (uint32_t j = 0; is_map && j < value->count; j++) {
            lint_site(linter, ld_site_within(&subschema, &value->members[j].value));
        }
    }
}

/* ---- What it allows ---- */

/* Keywords for objects pass every other value, so a model may answer with a bare string. */
static void lint_root_type(struct linter *linter, struct ld_site site) {
    struct ld_subschema root;
    if (!ld_site_open(linter->work, site, &root) || root.keywords.at[LD_KEYWORD_TYPE] != NULL) {
        return;
    }
    const struct ld_json *keyword = root.keywords.at[LD_KEYWORD_PROPERTIES];
    keyword = keyword != NULL ? keyword : root.keywords.at[LD_KEYWORD_REQUIRED];
    if (keyword == NULL) {
        return;
    }
    struct ld_clauses values =
        ld_formula_expand(linter->work, ld_formula_reference(linter->work, site));
    for (size_t i = 0; i < values.count; i++) {
        if (values.items[i]->type != LD_JSON_OBJECT) {
            warn_at(linter, keyword,
                    "values that are not objects match too; add \"type\": \"object\"");
            return;
        }
    }
}

static void lint_property(struct linter *linter, struct ld_site site) {
    if (!ld_site_is_empty(linter->work, site)) {
        return;
    }
    struct ld_blame blame = ld_blame_for(linter->work, site);
    if (!blame.is_meant && ld_work_visit(linter->work, blame.place, linter->blame_walk)) {
        warn_at(linter, blame.place, "%s", blame.reason.message);
    }
}

/* Takes an array of schemas too. */
static void note_use(struct linter *linter, struct ld_site site) {
    const struct ld_json *schema = site.schema;
    for (uint32_t i = 0; schema->type == LD_JSON_ARRAY && i < schema->count; i++) {
        note_use(linter, (struct ld_site){&schema->items[i], site.around});
    }
    if (schema->type == LD_JSON_OBJECT && ld_work_visit(linter->work, schema, linter->use_walk)) {
        LD_WORK_PUSH(linter->work, &linter->used, site);
    }
}

static void lint_used_keyword(struct linter *linter, const struct ld_subschema *subschema,
                              enum ld_keyword keyword) {
    const struct ld_json *value = subschema->keywords.at[keyword];
    enum ld_contents contents = ld_keyword_contents(keyword);
    if (keyword == LD_KEYWORD_REF) {
        note_use(linter, ld_subschema_follow(linter->work, subschema, keyword));
    } else if (contents == LD_HOLDS_SCHEMAS) {
        note_use(linter, ld_site_within(subschema, value));
    }
    bool is_map = contents == LD_HOLDS_NAMED_SCHEMAS && value->type == LD_JSON_OBJECT;
    for (uint32_t i = 0; is_map && i < value->count; i++) {
        struct ld_site site = ld_site_within(subschema, &value->members[i].value);
        if (keyword == LD_KEYWORD_PROPERTIES) {
            lint_property(linter, site);
        }
        note_use(linter, site);
    }
}

/* It leaves out what the compiler does not read, which may be malformed. */
static void lint_used(struct linter *linter, struct ld_site root) {
    linter->use_walk = ++linter->work->last_id;
    linter->blame_walk = ++linter->work->last_id;
    note_use(linter, root);
    for (size_t i = 0; i < linter->used.count; i++) {
        struct ld_subschema subschema;
        ld_site_open(linter->work, linter->used.items[i], &subschema);
        uint64_t left = subschema.keywords.present & ~LD_KEYWORDS_THAT_ONLY_NAME;
        if (subschema.keywords.at[LD_KEYWORD_IF] == NULL) {
            left &= ~(LD_KEYWORD_BIT(LD_KEYWORD_THEN) | LD_KEYWORD_BIT(LD_KEYWORD_ELSE));
        }
        for (; left != 0; left &= left - 1) {
            enum ld_keyword keyword = __builtin_ctzll(left);
            if (is_for_its_type(&subschema, keyword)) {
                lint_used_keyword(linter, &subschema, keyword);
            }
        }
    }
}

static void try_lint(struct linter *linter, struct ld_bytes schema) {
    if (setjmp(linter->work->escape) == 0) {
        ld_work_parse(linter->work, schema);
        struct ld_site root = ld_site_of_document(linter->work);
        lint_site(linter, root);
        ld_formulas_begin(linter->work);
        lint_root_type(linter, root);
        lint_used(linter, root);
    }
}

void ld_schema_lint(struct ld_bytes schema, struct ld_meter *meter, ld_warn *warn, void *context) {
    struct ld_schema_workspace work = {.pool = ld_pool_new(meter), .meter = meter};
    if (work.pool != NULL) {
        try_lint(&(struct linter){&work, warn, .context = context}, schema);
    }
    ld_work_free(&work);
    ld_pool_free(work.pool);
}
