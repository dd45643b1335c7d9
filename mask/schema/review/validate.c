/* A compiled schema has no keywords left to blame, so this is an ordinary validator: it descends
 * through the schema and the value together, and stops at the first keyword that fails. */
#include "mask/schema/pointer.h"
#include "mask/schema/read/subschema.h"
#include "mask/schema/review/assertions.h"
#include "mask/schema/review/review.h"

/* One subschema, applied to one value. */
struct application {
    struct ld_schema_workspace *work;
    struct ld_subschema subschema;
    const struct ld_json *value;
    bool *evaluated; /* for each item or member; NULL unless an "unevaluated" keyword will ask */
    struct ld_violation violation;
};

static struct ld_violation validate(struct ld_schema_workspace *work, struct ld_site site,
                                    const struct ld_json *value, bool *evaluated);

static const struct ld_json *keyword_of(const struct application *self, enum ld_keyword keyword) {
    return self->subschema.keywords.at[keyword];
}

static struct ld_violation validate_inner(const struct application *self,
                                          const struct ld_json *schema, const struct ld_json *value,
                                          bool *evaluated) {
    return validate(self->work, ld_site_within(&self->subschema, schema), value, evaluated);
}

/* This and the others that return a bool are false once there is a violation. */
static bool record(struct application *self, struct ld_violation violation) {
    self->violation = violation;
    return violation.keyword == NULL;
}

static bool fail(struct application *self, const struct ld_json *keyword, const char *complaint) {
    return record(self, (struct ld_violation){keyword, self->value, .complaint = complaint});
}

/* The schema may be NULL. */
static bool apply(struct application *self, const struct ld_json *schema) {
    return schema == NULL ||
           record(self, validate_inner(self, schema, self->value, self->evaluated));
}

/* ---- Items and members ---- */

static uint32_t child_count(const struct ld_json *value) {
    return value->type >= LD_JSON_ARRAY ? value->count : 0;
}

static const struct ld_json *child_at(const struct ld_json *value, uint32_t index) {
    return value->type == LD_JSON_ARRAY ? &value->items[index] : &value->members[index].value;
}

static void mark(struct application *self, uint32_t index) {
    if (self->evaluated != NULL) {
        self->evaluated[index] = true;
    }
}

static bool apply_to_child(struct application *self, const struct ld_json *schema, uint32_t index) {
    if (schema == NULL) {
        return true;
    }
    mark(self, index);
    return record(self, validate_inner(self, schema, child_at(self->value, index), NULL));
}

static bool apply_contains(struct application *self, const struct ld_json *contains) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->value->count; i++) {
        if (validate_inner(self, contains, &self->value->items[i], NULL).keyword == NULL) {
            count++;
            if (ld_subschema_draft(&self->subschema) >= LD_DRAFT_2020) {
                mark(self, i);
            }
        }
    }
    const struct ld_json *least = keyword_of(self, LD_KEYWORD_MIN_CONTAINS);
    const struct ld_json *most = keyword_of(self, LD_KEYWORD_MAX_CONTAINS);
    if (count < (least == NULL ? 1 : ld_expect_minimum(self->work, least))) {
        return fail(self, least == NULL ? contains : least, "has too few such items");
    }
    return count <= ld_expect_maximum(self->work, most) ||
           fail(self, most, "has too many such items");
}

static bool apply_to_items(struct application *self) {
    struct ld_item_keywords items = ld_read_item_keywords(self->work, &self->subschema);
    for (uint32_t i = 0; i < self->value->count; i++) {
        if (!apply_to_child(self, i < items.prefix->count ? &items.prefix->items[i] : items.rest,
                            i)) {
            return false;
        }
    }
    const struct ld_json *contains = keyword_of(self, LD_KEYWORD_CONTAINS);
    return contains == NULL || apply_contains(self, contains);
}

static bool apply_to_key(struct application *self, const struct ld_json_member *member) {
    const struct ld_json *names = keyword_of(self, LD_KEYWORD_PROPERTY_NAMES);
    struct ld_json key = {LD_JSON_STRING, (uint32_t)member->key.size, .text = member->key.data};
    return names == NULL || validate_inner(self, names, &key, NULL).keyword == NULL ||
           record(self, (struct ld_violation){names, &member->value,
                                              .complaint = "has a key that is not allowed"});
}

static bool apply_to_member(struct application *self, uint32_t index) {
    struct ld_schema_workspace *work = self->work;
    const struct ld_json_member *member = &self->value->members[index];
    const struct ld_json *listed =
        ld_member_with(work, keyword_of(self, LD_KEYWORD_PROPERTIES), member->key);
    bool holds = apply_to_key(self, member) && apply_to_child(self, listed, index);
    bool is_additional = listed == NULL;
    const struct ld_json *patterns =
        ld_expect(work, keyword_of(self, LD_KEYWORD_PATTERN_PROPERTIES), LD_JSON_OBJECT);
    for (uint32_t i = 0; holds && i < patterns->count; i++) {
        const struct ld_json_member *pattern = &patterns->members[i];
        if (ld_pattern_matches(work, &pattern->value, pattern->key, member->key)) {
            is_additional = false;
            holds = apply_to_child(self, &pattern->value, index);
        }
    }
    const struct ld_json *additional = keyword_of(self, LD_KEYWORD_ADDITIONAL_PROPERTIES);
    return holds && apply_to_child(self, is_additional ? additional : NULL, index);
}

static bool apply_dependencies(struct application *self, enum ld_keyword keyword) {
    const struct ld_json *map = ld_expect(self->work, keyword_of(self, keyword), LD_JSON_OBJECT);
    bool holds = true;
    for (uint32_t i = 0; holds && i < map->count; i++) {
        const struct ld_json *then = &map->members[i].value;
        if (ld_member_with(self->work, self->value, map->members[i].key) != NULL) {
            holds = then->type == LD_JSON_ARRAY
                        ? record(self, ld_assert_keys(self->work, then, self->value))
                        : apply(self, then);
        }
    }
    return holds;
}

static bool apply_to_children(struct application *self) {
    if (self->value->type != LD_JSON_OBJECT) {
        return self->value->type != LD_JSON_ARRAY || apply_to_items(self);
    }
    for (uint32_t i = 0; i < self->value->count; i++) {
        if (!apply_to_member(self, i)) {
            return false;
        }
    }
    return apply_dependencies(self, LD_KEYWORD_DEPENDENCIES) &&
           apply_dependencies(self, LD_KEYWORD_DEPENDENT_REQUIRED) &&
           apply_dependencies(self, LD_KEYWORD_DEPENDENT_SCHEMAS);
}

static const struct ld_json *unevaluated_keyword(const struct application *self) {
    return keyword_of(self, self->value->type == LD_JSON_ARRAY ? LD_KEYWORD_UNEVALUATED_ITEMS
                                                               : LD_KEYWORD_UNEVALUATED_PROPERTIES);
}

static bool apply_to_unevaluated(struct application *self) {
    bool holds = true;
    for (uint32_t i = 0; holds && self->evaluated != NULL && i < child_count(self->value); i++) {
        holds = self->evaluated[i] || apply_to_child(self, unevaluated_keyword(self), i);
    }
    return holds;
}

/* ---- Logic ---- */

static bool apply_reference(struct application *self, enum ld_keyword keyword) {
    return keyword_of(self, keyword) == NULL ||
           record(self,
                  validate(self->work, ld_subschema_follow(self->work, &self->subschema, keyword),
                           self->value, self->evaluated));
}

static bool apply_all(struct application *self) {
    const struct ld_json *list =
        ld_expect(self->work, keyword_of(self, LD_KEYWORD_ALL_OF), LD_JSON_ARRAY);
    bool holds = true;
    for (uint32_t i = 0; holds && i < list->count; i++) {
        holds = apply(self, &list->items[i]);
    }
    return holds;
}

/* Whether the branch is for another kind of value: another type, or an object with another tag. */
static bool is_for_others(const struct application *self, struct ld_violation violation) {
    bool is_nearby = violation.value == self->value;
    for (uint32_t i = 0; !is_nearby && violation.is_constant && i < child_count(self->value); i++) {
        is_nearby = violation.value == child_at(self->value, i);
    }
    return is_nearby && (violation.is_type || violation.is_constant);
}

/* If only one branch could have been meant, its violation says more than that none fits. */
static bool apply_alternatives(struct application *self, enum ld_keyword keyword) {
    const struct ld_json *list = keyword_of(self, keyword);
    if (list == NULL) {
        return true;
    }
    uint32_t fitting = 0;
    uint32_t plausible = 0;
    struct ld_violation closest = {0};
    for (uint32_t i = 0; i < ld_expect(self->work, list, LD_JSON_ARRAY)->count; i++) {
        struct ld_violation violation =
            validate_inner(self, &list->items[i], self->value, self->evaluated);
        if (violation.keyword == NULL) {
            fitting++;
        } else if (!is_for_others(self, violation)) {
            plausible++;
            closest = violation;
        }
    }
    if (fitting == 0) {
        return plausible == 1 ? record(self, closest) : fail(self, list, "fits no branch");
    }
    return fitting == 1 || keyword == LD_KEYWORD_ANY_OF ||
           fail(self, list, "fits more than one branch");
}

static bool apply_logic(struct application *self) {
    const struct ld_json *negated = keyword_of(self, LD_KEYWORD_NOT);
    if (negated != NULL && validate_inner(self, negated, self->value, NULL).keyword == NULL) {
        return fail(self, negated, "fits the schema that it rules out");
    }
    const struct ld_json *condition = keyword_of(self, LD_KEYWORD_IF);
    if (condition != NULL) {
        bool is_met = validate_inner(self, condition, self->value, self->evaluated).keyword == NULL;
        if (!apply(self, keyword_of(self, is_met ? LD_KEYWORD_THEN : LD_KEYWORD_ELSE))) {
            return false;
        }
    }
    return apply_reference(self, LD_KEYWORD_REF) && apply_reference(self, LD_KEYWORD_DYNAMIC_REF) &&
           apply_reference(self, LD_KEYWORD_RECURSIVE_REF) && apply_all(self) &&
           apply_alternatives(self, LD_KEYWORD_ANY_OF) &&
           apply_alternatives(self, LD_KEYWORD_ONE_OF);
}

/* ---- Subschemas ---- */

/* Gives each key that is an alias the name that it stands for, unless the object has that already.
 * It does so in place, as a violation names a value by its address. Returns the members as they
 * were written, or NULL if there are no aliases. */
static const struct ld_json_member *resolve_aliases(const struct application *self) {
    const struct ld_json *aliases = keyword_of(self, LD_KEYWORD_ALIASES);
    const struct ld_json *object = self->value;
    if (aliases == NULL || object->type != LD_JSON_OBJECT || object->count == 0) {
        return NULL;
    }
    struct ld_json_member *members = (struct ld_json_member *)object->members;
    struct ld_json_member *written = LD_WORK_NEW(self->work, struct ld_json_member, object->count);
    for (uint32_t i = 0; i < object->count; i++) {
        written[i] = members[i];
        const struct ld_json *name = ld_member_with(self->work, aliases, members[i].key);
        if (name != NULL && name->type == LD_JSON_STRING &&
            ld_member_with(self->work, object, ld_json_text(name)) == NULL) {
            members[i].key = ld_json_text(name);
        }
    }
    return written;
}

/* `evaluated` may be NULL, and gains marks only if the value is valid. */
static struct ld_violation validate(struct ld_schema_workspace *work, struct ld_site site,
                                    const struct ld_json *value, bool *evaluated) {
    struct application self = {work, .value = value};
    if (!ld_site_open(work, site, &self.subschema)) {
        const struct ld_json *keyword = site.schema->type == LD_JSON_TRUE ? NULL : site.schema;
        return (struct ld_violation){keyword, value, .complaint = "is not allowed there"};
    }
    if (child_count(value) > 0 && (evaluated != NULL || unevaluated_keyword(&self) != NULL)) {
        self.evaluated = LD_WORK_NEW(work, bool, value->count);
    }
    const struct ld_json_member *written = resolve_aliases(&self);
    ld_work_descend(work);
    bool holds = record(&self, ld_assert_identity(work, &self.subschema, value)) &&
                 apply_to_children(&self) &&
                 record(&self, ld_assert_rules(work, &self.subschema, value)) &&
                 apply_logic(&self) && apply_to_unevaluated(&self);
    work->depth--;
    if (written != NULL) {
        memcpy((struct ld_json_member *)value->members, written, value->count * sizeof *written);
    }
    for (uint32_t i = 0; holds && evaluated != NULL && self.evaluated != NULL && i < value->count;
         i++) {
        evaluated[i] |= self.evaluated[i];
    }
    return self.violation;
}

/* No keyword forbids that, but no output has it. */
static bool repeats_a_key(struct ld_schema_workspace *work, const struct ld_json *root,
                          const struct ld_json *value, struct ld_error *reason) {
    bool is_object = value->type == LD_JSON_OBJECT;
    for (uint32_t i = 0; i < child_count(value); i++) {
        ld_work_charge(work, 1 + (is_object ? i / 8 : 0));
        for (uint32_t j = 0; is_object && j < i; j++) {
            if (ld_bytes_equal(value->members[i].key, value->members[j].key)) {
                ld_error_set(reason, LD_INVALID_ARGUMENT, "the value at %s has the key %s twice",
                             ld_pointer_to(root, value).text.text,
                             ld_quote(value->members[i].key).text);
                return true;
            }
        }
        if (repeats_a_key(work, root, is_object ? &value->members[i].value : &value->items[i],
                          reason)) {
            return true;
        }
    }
    return false;
}

static enum ld_validity judge(struct ld_schema_workspace *work, struct ld_bytes schema,
                              struct ld_bytes text, struct ld_error *reason) {
    ld_work_parse(work, text);
    const struct ld_json *value = work->document;
    ld_work_parse(work, schema);
    ld_formulas_begin(work);
    struct ld_violation violation = validate(work, ld_site_of_document(work), value, NULL);
    ld_work_charge(work, 0);
    if (violation.keyword == NULL) {
        return repeats_a_key(work, value, value, reason) ? LD_NOT_VALID : LD_VALID;
    }
    bool has_key = violation.key != NULL;
    ld_error_set(reason, LD_INVALID_ARGUMENT, "the value at %s %s%s%s",
                 ld_pointer_to(value, violation.value).text.text, violation.complaint,
                 has_key ? " " : "", has_key ? ld_quote(ld_json_text(violation.key)).text : "");
    ld_work_name_place(work, violation.keyword, reason);
    return LD_NOT_VALID;
}

static enum ld_validity try_judge(struct ld_schema_workspace *work, struct ld_bytes schema,
                                  struct ld_bytes text, struct ld_error *reason) {
    if (setjmp(work->escape) != 0) {
        return LD_VALIDITY_UNKNOWN;
    }
    return judge(work, schema, text, reason);
}

enum ld_validity ld_schema_validate(struct ld_bytes schema, struct ld_bytes text,
                                    struct ld_meter *meter, struct ld_error *reason) {
    struct ld_schema_workspace work = {.pool = ld_pool_new(meter), .meter = meter};
    enum ld_validity validity =
        work.pool == NULL ? LD_VALIDITY_UNKNOWN : try_judge(&work, schema, text, reason);
    ld_work_free(&work);
    ld_pool_free(work.pool);
    return validity;
}
