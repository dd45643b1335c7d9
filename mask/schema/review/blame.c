/* Goes down to an empty subschema that cannot be done without, for as long as there is one. There
 * it takes away one keyword after another, and blames those that the emptiness depends on. */
#include "mask/schema/review/blame.h"

#include <stdio.h>

#include "mask/schema/finish/finish.h"
#include "mask/schema/read/near_miss.h"
#include "mask/schema/read/subschema.h"
#include "mask/schema/review/assertions.h"

#define BIT(name) LD_KEYWORD_BIT(LD_KEYWORD_##name)

static bool is_empty(struct ld_schema_workspace *work, struct ld_formula *formula) {
    formula = ld_formula_resolve(work, formula);
    if (!formula->is_reached) {
        ld_inhabit(work, formula);
    }
    return !formula->is_inhabited;
}

bool ld_site_is_empty(struct ld_schema_workspace *work, struct ld_site site) {
    return is_empty(work, ld_formula_reference(work, site));
}

static struct ld_formula *read_only(struct ld_schema_workspace *work,
                                    const struct ld_subschema *subschema,
                                    const struct ld_json *schema, uint64_t keywords) {
    struct ld_subschema part = *subschema;
    part.keywords.present &= keywords;
    for (unsigned keyword = 0; keyword < LD_KEYWORDS; keyword++) {
        if ((keywords & LD_KEYWORD_BIT(keyword)) == 0) {
            part.keywords.at[keyword] = NULL;
        }
    }
    return ld_read_subschema(work, &part, schema);
}

/* ---- Going down ---- */

/* Each of these gives an empty subschema that is needed, or NULL. */

static const struct ld_json *if_empty(struct ld_schema_workspace *work,
                                      const struct ld_subschema *outer,
                                      const struct ld_json *schema) {
    return schema != NULL && ld_site_is_empty(work, ld_site_within(outer, schema)) ? schema : NULL;
}

static const struct ld_json *empty_conjunct(struct ld_schema_workspace *work,
                                            const struct ld_subschema *outer) {
    const struct ld_json *list =
        ld_expect(work, outer->keywords.at[LD_KEYWORD_ALL_OF], LD_JSON_ARRAY);
    const struct ld_json *found = NULL;
    for (uint32_t i = 0; i < list->count && found == NULL; i++) {
        found = if_empty(work, outer, &list->items[i]);
    }
    return found;
}

static const struct ld_json *empty_property(struct ld_schema_workspace *work,
                                            const struct ld_subschema *outer) {
    const struct ld_json *const *at = outer->keywords.at;
    const struct ld_json *names = ld_expect(work, at[LD_KEYWORD_REQUIRED], LD_JSON_ARRAY);
    const struct ld_json *found = NULL;
    for (uint32_t i = 0; i < names->count && found == NULL; i++) {
        struct ld_bytes key = ld_json_text(ld_expect(work, &names->items[i], LD_JSON_STRING));
        found = if_empty(work, outer, ld_member_with(work, at[LD_KEYWORD_PROPERTIES], key));
    }
    return found;
}

static const struct ld_json *empty_item(struct ld_schema_workspace *work,
                                        const struct ld_subschema *outer) {
    struct ld_item_keywords items = ld_read_item_keywords(work, outer);
    uint32_t least = ld_expect_minimum(work, outer->keywords.at[LD_KEYWORD_MIN_ITEMS]);
    const struct ld_json *found = NULL;
    for (uint32_t i = 0; i < least && i <= items.prefix->count && found == NULL; i++) {
        found =
            if_empty(work, outer, i < items.prefix->count ? &items.prefix->items[i] : items.rest);
    }
    return found;
}

static const struct ld_json *empty_part(struct ld_schema_workspace *work,
                                        const struct ld_subschema *outer,
                                        const struct ld_json *schema) {
    unsigned types = read_only(work, outer, schema, BIT(TYPE))->possible;
    const struct ld_json *found = empty_conjunct(work, outer);
    if (found == NULL && (types & LD_TYPE_BIT(LD_JSON_OBJECT)) != 0) {
        found = empty_property(work, outer);
    }
    if (found == NULL && (types & LD_TYPE_BIT(LD_JSON_ARRAY)) != 0) {
        found = empty_item(work, outer);
    }
    return found;
}

/* The site has no schema if there is none. */
static struct ld_site empty_target(struct ld_schema_workspace *work,
                                   const struct ld_subschema *outer) {
    if (outer->keywords.at[LD_KEYWORD_REF] == NULL) {
        return (struct ld_site){0};
    }
    struct ld_site target = ld_subschema_follow(work, outer, LD_KEYWORD_REF);
    return ld_site_is_empty(work, target) ? target : (struct ld_site){0};
}

/* ---- Naming keywords ---- */

/* Longer names go first, so `additionalProperties` is judged while `properties` still limits it. */
static uint64_t conflicting_keywords(struct ld_schema_workspace *work,
                                     const struct ld_subschema *subschema,
                                     const struct ld_json *schema) {
    uint64_t kept = subschema->keywords.present & ~LD_KEYWORDS_THAT_ONLY_NAME;
    for (unsigned keyword = LD_KEYWORDS; keyword-- > 0;) {
        uint64_t rest = kept & ~LD_KEYWORD_BIT(keyword);
        bool limits_another =
            (LD_KEYWORD_BIT(keyword) & (BIT(PROPERTIES) | BIT(PATTERN_PROPERTIES))) != 0 &&
            (kept & (BIT(ADDITIONAL_PROPERTIES) | BIT(UNEVALUATED_PROPERTIES))) != 0;
        if (rest != kept && !limits_another &&
            is_empty(work, read_only(work, subschema, schema, rest))) {
            kept = rest;
        }
    }
    return kept;
}

static void name_keywords(uint64_t keywords, struct ld_error *reason) {
    const char *separator = ", because of ";
    for (; keywords != 0; keywords &= keywords - 1) {
        size_t size = strlen(reason->message);
        snprintf(reason->message + size, sizeof reason->message - size, "%s\"%s\"", separator,
                 ld_keyword_name(__builtin_ctzll(keywords)));
        separator = __builtin_popcountll(keywords) == 2 ? " and " : ", ";
    }
}

/* False if every required key is listed. */
static bool name_unlisted_key(struct ld_schema_workspace *work, const struct ld_json *const *at,
                              struct ld_error *reason) {
    const struct ld_json *listed = ld_expect(work, at[LD_KEYWORD_PROPERTIES], LD_JSON_OBJECT);
    const struct ld_json *name = ld_assert_keys(work, at[LD_KEYWORD_REQUIRED], listed).key;
    if (name == NULL) {
        return false;
    }
    const struct ld_json_member *meant = NULL;
    for (uint32_t i = 0; i < listed->count && meant == NULL; i++) {
        ld_work_charge(work, 4);
        bool is_near = ld_is_near_miss(ld_json_text(name), listed->members[i].key);
        meant = is_near ? &listed->members[i] : NULL;
    }
    ld_error_set(reason, LD_INVALID_ARGUMENT,
                 LD_NO_VALUE ", because \"required\" has %s, which \"additionalProperties\" "
                             "forbids%s%s%s",
                 ld_quote(ld_json_text(name)).text, meant == NULL ? "" : "; did you mean ",
                 meant == NULL ? "" : ld_quote(meant->key).text, meant == NULL ? "" : "?");
    return true;
}

static void explain(struct ld_schema_workspace *work, const struct ld_subschema *subschema,
                    struct ld_blame *blame) {
    const uint64_t closing = BIT(REQUIRED) | BIT(ADDITIONAL_PROPERTIES);
    uint64_t keywords = conflicting_keywords(work, subschema, blame->place);
    const struct ld_json *const *at = subschema->keywords.at;
    if ((keywords & ~(BIT(TYPE) | BIT(PROPERTIES))) != closing ||
        if_empty(work, subschema, at[LD_KEYWORD_ADDITIONAL_PROPERTIES]) == NULL ||
        !name_unlisted_key(work, at, &blame->reason)) {
        name_keywords(keywords, &blame->reason);
    }
}

static bool negates_everything(const struct ld_subschema *subschema) {
    const struct ld_json *negated = subschema->keywords.at[LD_KEYWORD_NOT];
    return negated != NULL && (negated->type == LD_JSON_TRUE ||
                               (negated->type == LD_JSON_OBJECT && negated->count == 0));
}

struct ld_blame ld_blame_for(struct ld_schema_workspace *work, struct ld_site site) {
    struct ld_blame blame = {site.schema, true, {LD_INVALID_ARGUMENT, LD_NO_VALUE}};
    uint32_t descent = ++work->last_id;
    struct ld_subschema subschema;
    while (ld_site_open(work, site, &subschema) && !negates_everything(&subschema)) {
        if (!ld_work_visit(work, site.schema, descent)) {
            ld_error_set(&blame.reason, LD_INVALID_ARGUMENT,
                         LD_NO_VALUE ", because each must hold another, without end");
            return blame;
        }
        site = empty_target(work, &subschema);
        if (site.schema == NULL) {
            blame.is_meant = false;
            site = ld_site_within(&subschema, empty_part(work, &subschema, blame.place));
        }
        if (site.schema == NULL) {
            explain(work, &subschema, &blame);
            return blame;
        }
        blame.place = site.schema;
    }
    return blame;
}
