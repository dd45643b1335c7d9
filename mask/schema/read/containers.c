/* The keywords for arrays and objects. */
#include "mask/schema/read/subschema.h"

/* ---- Arrays ---- */

struct ld_item_keywords ld_read_item_keywords(struct ld_schema_workspace *work,
                                              const struct ld_subschema *subschema) {
    const struct ld_json *const *at = subschema->keywords.at;
    const struct ld_json *items = at[LD_KEYWORD_ITEMS];
    if (items != NULL && items->type == LD_JSON_ARRAY && at[LD_KEYWORD_PREFIX_ITEMS] == NULL) {
        return (struct ld_item_keywords){items, at[LD_KEYWORD_ADDITIONAL_ITEMS]};
    }
    return (struct ld_item_keywords){ld_expect(work, at[LD_KEYWORD_PREFIX_ITEMS], LD_JSON_ARRAY),
                                     items};
}

static const struct ld_json *read_unique(struct ld_schema_workspace *work,
                                         const struct ld_json *flag) {
    if (flag != NULL && flag->type != LD_JSON_TRUE && flag->type != LD_JSON_FALSE) {
        ld_work_fail(work, LD_INVALID_ARGUMENT, flag, "expected true or false");
    }
    return flag != NULL && flag->type == LD_JSON_TRUE ? flag : NULL;
}

/* Counting items takes a branch for each choice of places. */
enum {
    MAX_COUNTED_ITEMS = 6
};

/* Of the first `size` places, some `count` hold the value or, unless `are_filled`, no item. */
static struct ld_formula *in_some_places(struct ld_schema_workspace *work, struct ld_formula *value,
                                         uint32_t count, uint32_t size, bool are_filled) {
    ld_formula_array choices = {0};
    for (unsigned places = 0; places < 1U << size; places++) {
        if ((uint32_t)__builtin_popcount(places) != count) {
            continue;
        }
        struct ld_formula *items[MAX_COUNTED_ITEMS];
        struct ld_clause plan = *work->whole[LD_JSON_ARRAY];
        plan.prefix.items = items;
        for (unsigned left = places; left != 0; left /= 2) {
            items[plan.prefix.count++] = left % 2 == 1 ? value : work->anything;
        }
        plan.min = are_filled ? (uint32_t)plan.prefix.count : 0;
        LD_WORK_PUSH(work, &choices,
                     ld_formula_if_type(work, LD_JSON_ARRAY, ld_clause_make(work, &plan)));
    }
    return ld_formula_join(work, LD_FORMULA_ANY, choices.items, choices.count);
}

static void refuse_count(struct ld_schema_workspace *work, const struct ld_json *keyword,
                         ld_formula_array *conjuncts) {
    const char *reason = "matching items can be counted only beside a maxItems of at most 6; "
                         "\"at least one\" and \"none\" always work";
    LD_WORK_PUSH(work, conjuncts,
                 ld_formula_of_refusal(work, LD_JSON_ARRAY, ld_refusal_new(work, keyword, reason)));
}

static void read_contains(struct ld_schema_workspace *work, const struct ld_subschema *subschema,
                          struct ld_clause *plan, ld_formula_array *conjuncts) {
    const struct ld_json *const *at = subschema->keywords.at;
    const struct ld_json *minimum = at[LD_KEYWORD_MIN_CONTAINS];
    uint32_t min = minimum == NULL ? 1 : ld_expect_minimum(work, minimum);
    uint32_t max = ld_expect_maximum(work, at[LD_KEYWORD_MAX_CONTAINS]);
    struct ld_witness *witness = LD_WORK_NEW(work, struct ld_witness, 1);
    witness->value = ld_read_inner(work, subschema, at[LD_KEYWORD_CONTAINS]);
    witness->origin = at[LD_KEYWORD_CONTAINS];
    plan->witnesses.items = min > 0 ? witness : NULL;
    plan->witnesses.count = min > 0;
    plan->min = min > max ? LD_UNBOUNDED : min > plan->min ? min : plan->min;
    if (min > max) {
        plan->max = 0;
    } else if (max == 0) {
        struct ld_clause none = *work->whole[LD_JSON_ARRAY];
        none.rest = ld_formula_not(work, witness->value);
        LD_WORK_PUSH(work, conjuncts,
                     ld_formula_if_type(work, LD_JSON_ARRAY, ld_clause_make(work, &none)));
    } else if (plan->max <= MAX_COUNTED_ITEMS && min <= plan->max) {
        uint32_t others = max < plan->max ? plan->max - max : 0;
        plan->witnesses.items = NULL;
        plan->witnesses.count = 0;
        LD_WORK_PUSH(work, conjuncts, in_some_places(work, witness->value, min, plan->max, true));
        LD_WORK_PUSH(
            work, conjuncts,
            in_some_places(work, ld_formula_not(work, witness->value), others, plan->max, false));
    } else if (min > 1 || max < plan->max) {
        refuse_count(work, min > 1 ? minimum : at[LD_KEYWORD_MAX_CONTAINS], conjuncts);
    }
}

const struct ld_clause *ld_read_arrays(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       ld_formula_array *conjuncts) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_item_keywords items = ld_read_item_keywords(work, subschema);
    struct ld_formula **prefix = LD_WORK_NEW(work, struct ld_formula *, items.prefix->count);
    for (uint32_t i = 0; i < items.prefix->count; i++) {
        prefix[i] = ld_read_inner(work, subschema, &items.prefix->items[i]);
    }
    struct ld_clause plan = *work->whole[LD_JSON_ARRAY];
    plan.prefix.items = prefix;
    plan.prefix.count = items.prefix->count;
    plan.rest = ld_read_inner(work, subschema, items.rest);
    plan.min = ld_expect_minimum(work, at[LD_KEYWORD_MIN_ITEMS]);
    plan.max = ld_expect_maximum(work, at[LD_KEYWORD_MAX_ITEMS]);
    plan.unique = read_unique(work, at[LD_KEYWORD_UNIQUE_ITEMS]);
    if (at[LD_KEYWORD_CONTAINS] != NULL) {
        read_contains(work, subschema, &plan, conjuncts);
    }
    return ld_clause_make(work, &plan);
}

/* ---- Objects ---- */

/* The value of a member that only `required` names, until the other keywords have been read. */
#define UNDECIDED NULL

/* Returns how many it wrote. */
static size_t list_required(struct ld_schema_workspace *work, const struct ld_json *names,
                            enum ld_order order, struct ld_member *members) {
    for (uint32_t i = 0; i < names->count; i++) {
        struct ld_bytes name = ld_json_text(ld_expect(work, &names->items[i], LD_JSON_STRING));
        members[i] = (struct ld_member){ld_work_word(work, name), UNDECIDED, LD_UNLISTED, true,
                                        .order = order};
    }
    return names->count;
}

struct ld_formula *ld_read_required(struct ld_schema_workspace *work, const struct ld_json *names) {
    uint32_t count = ld_expect(work, names, LD_JSON_ARRAY)->count;
    struct ld_member *members = LD_WORK_NEW(work, struct ld_member, count);
    struct ld_clause plan = *work->whole[LD_JSON_OBJECT];
    plan.members.items = members;
    plan.members.count =
        ld_members_merge(work, members, list_required(work, names, LD_ORDER_NONE, members));
    for (size_t i = 0; i < plan.members.count; i++) {
        members[i].value = work->anything;
    }
    return ld_formula_if_type(work, LD_JSON_OBJECT, ld_clause_make(work, &plan));
}

struct ld_formula *ld_formula_has_key(struct ld_schema_workspace *work, struct ld_bytes key) {
    struct ld_member member = {ld_work_word(work, key), work->anything, LD_UNLISTED,
                               .required = true};
    struct ld_clause plan = *work->whole[LD_JSON_OBJECT];
    plan.members.items = &member;
    plan.members.count = 1;
    const struct ld_clause *objects = ld_clause_make(work, &plan);
    return ld_formula_of(work, (struct ld_clauses){&objects, 1});
}

/* Sorted by name. */
static struct ld_member *read_members(struct ld_schema_workspace *work,
                                      const struct ld_subschema *subschema, size_t *count) {
    const struct ld_json *const *at = subschema->keywords.at;
    const struct ld_json *listed = ld_expect(work, at[LD_KEYWORD_PROPERTIES], LD_JSON_OBJECT);
    const struct ld_json *required = ld_expect(work, at[LD_KEYWORD_REQUIRED], LD_JSON_ARRAY);
    struct ld_member *members =
        LD_WORK_NEW(work, struct ld_member, listed->count + required->count);
    for (uint32_t i = 0; i < listed->count; i++) {
        members[i].name = ld_work_word(work, listed->members[i].key);
        members[i].value = ld_read_inner(work, subschema, &listed->members[i].value);
        members[i].rank = i;
    }
    enum ld_order order = !work->is_in_branch || listed->count > 0 ? work->order : LD_ORDER_NONE;
    size_t all = listed->count + list_required(work, required, order, members + listed->count);
    *count = ld_members_merge(work, members, all);
    return members;
}

/* `members` are the plan's, and have their values. */
static void read_aliases(struct ld_schema_workspace *work, const struct ld_json *aliases,
                         const struct ld_clause *plan, struct ld_member *members) {
    for (uint32_t i = 0; i < aliases->count; i++) {
        const struct ld_json *name = ld_expect(work, &aliases->members[i].value, LD_JSON_STRING);
        const struct ld_member *alias =
            ld_clause_member(plan, ld_work_word(work, aliases->members[i].key));
        const struct ld_member *meant =
            ld_clause_member(plan, ld_work_word(work, ld_json_text(name)));
        if (alias == NULL || alias->value != work->nothing || meant == NULL) {
            ld_work_fail(work, LD_INVALID_ARGUMENT, name,
                         "\"properties\" must have %s, and give its alias %s the schema false",
                         ld_quote(ld_json_text(name)).text, ld_quote(aliases->members[i].key).text);
        }
        members[alias - members].alias_of = meant->name;
    }
}

/* The keys that some pattern matches, by what those patterns require together. */
struct patterned {
    ld_class_array classes;
    ld_term unmatched;
};

static void add_pattern(struct ld_schema_workspace *work, struct patterned *keys, ld_term pattern,
                        struct ld_formula *value) {
    ld_term others = ld_term_not(work->pool, pattern);
    ld_class_array split = {0};
    bool overlaps = false;
    for (size_t i = 0; i < keys->classes.count; i++) {
        struct ld_class class = keys->classes.items[i];

        ld_term shared = ld_term_and(work->pool, (ld_term) class.keys, pattern);
        bool is_shared = !ld_term_is_empty(work->pool, shared);
        overlaps |= is_shared;
        struct ld_formula *both =
            is_shared ? ld_formula_and(work, class.value, value) : class.value;
        if (both != class.value) {
            ld_classes_add(work, &split, shared, both);
            class.keys = ld_term_and(work->pool, (ld_term) class.keys, others);
        }
        ld_classes_add(work, &split, (ld_term) class.keys, class.value);
    }
    ld_classes_add(work, &split,
                   overlaps ? ld_term_and(work->pool, keys->unmatched, pattern) : pattern, value);
    *keys = (struct patterned){split, ld_term_and(work->pool, keys->unmatched, others)};
}

/* False when some pattern is unsupported, so that it is unknown which keys are additional. */
static bool read_patterns(struct ld_schema_workspace *work, const struct ld_subschema *subschema,
                          struct patterned *keys, ld_formula_array *conjuncts) {
    const struct ld_json *map =
        ld_expect(work, subschema->keywords.at[LD_KEYWORD_PATTERN_PROPERTIES], LD_JSON_OBJECT);
    const struct ld_json *outer = work->origin;
    const struct ld_refusal *refusal = NULL;
    work->origin = map;
    for (uint32_t i = 0; i < map->count && refusal == NULL; i++) {
        const struct ld_json *schema = &map->members[i].value;
        ld_term pattern;
        refusal = ld_read_pattern(work, schema, map->members[i].key, &pattern);
        if (refusal == NULL) {
            add_pattern(work, keys, pattern, ld_read_inner(work, subschema, schema));
        } else {
            LD_WORK_PUSH(work, conjuncts, ld_formula_of_refusal(work, LD_JSON_OBJECT, refusal));
        }
    }
    work->origin = outer;
    return refusal == NULL;
}

static struct ld_formula *member_value(struct ld_schema_workspace *work,
                                       const struct ld_member *member,
                                       const ld_class_array *patterned,
                                       struct ld_formula *additional) {
    for (size_t i = 0; i < patterned->count; i++) {
        struct ld_class class = patterned->items[i];
        if (ld_word_matches(work, (ld_term) class.keys, member->name)) {
            return member->value == UNDECIDED ? class.value
                                              : ld_formula_and(work, member->value, class.value);
        }
    }
    return member->value == UNDECIDED ? additional : member->value;
}

static bool speaks_of_other_keys(const struct ld_json *const *at) {
    return at[LD_KEYWORD_ADDITIONAL_PROPERTIES] != NULL ||
           at[LD_KEYWORD_UNEVALUATED_PROPERTIES] != NULL || at[LD_KEYWORD_PROPERTY_NAMES] != NULL;
}

/* A pattern that allows any value must not pass for the schema's silence when objects are closed.
 */
static bool has_free_pattern(const struct ld_schema_workspace *work,
                             const ld_class_array *classes) {
    for (size_t i = 0; i < classes->count; i++) {
        if (classes->items[i].value == work->anything) {
            return true;
        }
    }
    return false;
}

const struct ld_clause *ld_read_objects(struct ld_schema_workspace *work,
                                        const struct ld_subschema *subschema,
                                        ld_formula_array *conjuncts) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_clause plan = *work->whole[LD_JSON_OBJECT];
    struct ld_member *members = read_members(work, subschema, &plan.members.count);
    struct patterned keys = {.unmatched = LD_TERM_ANYTHING};
    struct ld_formula *additional =
        read_patterns(work, subschema, &keys, conjuncts)
            ? ld_read_inner(work, subschema, at[LD_KEYWORD_ADDITIONAL_PROPERTIES])
            : work->anything;
    for (size_t i = 0; i < plan.members.count; i++) {
        members[i].value = member_value(work, &members[i], &keys.classes, additional);
    }
    plan.invites_keys = work->options.closes_objects &&
                        (speaks_of_other_keys(at) || has_free_pattern(work, &keys.classes));
    ld_classes_add(work, &keys.classes, keys.unmatched, additional);
    plan.members.items = members;
    read_aliases(work, ld_expect(work, at[LD_KEYWORD_ALIASES], LD_JSON_OBJECT), &plan, members);
    plan.classes.items = keys.classes.items;
    plan.classes.count = keys.classes.count;
    plan.min = ld_expect_minimum(work, at[LD_KEYWORD_MIN_PROPERTIES]);
    plan.max = ld_expect_maximum(work, at[LD_KEYWORD_MAX_PROPERTIES]);
    return ld_clause_make(work, &plan);
}
