/* `unevaluatedProperties` and `unevaluatedItems`.
 *
 * What has been evaluated depends on which branches the value satisfies. So the subschemas applied
 * in place are walked for their cases: a condition, and what is evaluated at least when it holds.
 * Evaluating more only allows more, so a value passes just when it passes in some case. */
#include "mask/schema/read/subschema.h"

enum {
    MAX_CASES = 256
};

struct evaluated {
    struct ld_formula *condition;
    struct ld_members names;
    ld_term patterns;
    uint32_t prefix;           /* how many items from the start */
    struct ld_formula *others; /* any other key or item whose value satisfies this */
};

typedef LD_ARRAY(struct evaluated) case_array;

struct walk {
    struct ld_schema_workspace *work;
    enum ld_json_type type;
    enum ld_keyword keyword;
};

static case_array cases_at(const struct walk *walk, struct ld_site site);

/* ---- Combining cases ---- */

static void add_case(const struct walk *walk, case_array *cases, struct evaluated one) {
    if (cases->count == MAX_CASES) {
        ld_work_fail(walk->work, LD_LIMIT_EXCEEDED, walk->work->origin,
                     "what is evaluated depends on more than the limit of %d combinations of "
                     "branches",
                     MAX_CASES);
    }
    if (one.condition != walk->work->nothing) {
        LD_WORK_PUSH(walk->work, cases, one);
    }
}

static struct evaluated nothing_evaluated(const struct walk *walk) {
    return (struct evaluated){.condition = walk->work->anything, .others = walk->work->nothing};
}

static struct evaluated both_cases(struct ld_schema_workspace *work, struct evaluated a,
                                   struct evaluated b) {
    size_t count = a.names.count + b.names.count;
    struct ld_member *names = LD_WORK_NEW(work, struct ld_member, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = i < a.names.count ? a.names.items[i] : b.names.items[i - a.names.count];
    }
    struct evaluated both = {.names = {names, ld_members_merge(work, names, count)}};
    both.condition = ld_formula_and(work, a.condition, b.condition);
    both.patterns = ld_term_or(work->pool, a.patterns, b.patterns);
    both.prefix = a.prefix > b.prefix ? a.prefix : b.prefix;
    both.others = ld_formula_or(work, a.others, b.others);
    return both;
}

static case_array product(const struct walk *walk, case_array a, case_array b) {
    case_array cases = {0};
    for (size_t i = 0; i < a.count; i++) {
        for (size_t j = 0; j < b.count; j++) {
            add_case(walk, &cases, both_cases(walk->work, a.items[i], b.items[j]));
        }
    }
    return cases;
}

/* Adds those of `more` that evaluate anything, each under a further condition. */
static void add_cases(const struct walk *walk, case_array *cases, struct ld_formula *condition,
                      case_array more) {
    for (size_t i = 0; i < more.count; i++) {
        struct evaluated one = more.items[i];
        one.condition = ld_formula_and(walk->work, condition, one.condition);
        if (one.names.count > 0 || one.patterns != LD_TERM_EMPTY || one.prefix > 0 ||
            one.others != walk->work->nothing) {
            add_case(walk, cases, one);
        }
    }
}

static case_array single(const struct walk *walk, struct evaluated one) {
    case_array cases = {0};
    add_case(walk, &cases, one);
    return cases;
}

/* ---- Walking ---- */

static struct evaluated own_keys(const struct walk *walk, const struct ld_subschema *subschema) {
    struct ld_schema_workspace *work = walk->work;
    const struct ld_json *const *at = subschema->keywords.at;
    struct evaluated own = nothing_evaluated(walk);
    const struct ld_json *listed = ld_expect(work, at[LD_KEYWORD_PROPERTIES], LD_JSON_OBJECT);
    struct ld_member *names = LD_WORK_NEW(work, struct ld_member, listed->count);
    for (uint32_t i = 0; i < listed->count; i++) {
        struct ld_word *name = ld_work_word(work, listed->members[i].key);
        names[i] = (struct ld_member){name, work->anything, .rank = LD_UNLISTED};
    }
    own.names.items = names;
    own.names.count = ld_members_merge(work, names, listed->count);
    const struct ld_json *map = ld_expect(work, at[LD_KEYWORD_PATTERN_PROPERTIES], LD_JSON_OBJECT);
    for (uint32_t i = 0; i < map->count; i++) {
        /* Where a pattern is unsupported, so is every object that its subschema applies to. */
        ld_term pattern = LD_TERM_ANYTHING;
        ld_read_pattern(work, &map->members[i].value, map->members[i].key, &pattern);
        own.patterns = ld_term_or(work->pool, own.patterns, pattern);
    }
    own.others = at[LD_KEYWORD_ADDITIONAL_PROPERTIES] != NULL ? work->anything : work->nothing;
    return own;
}

static struct evaluated own_items(const struct walk *walk, const struct ld_subschema *subschema) {
    struct ld_item_keywords items = ld_read_item_keywords(walk->work, subschema);
    const struct ld_json *contains = subschema->keywords.at[LD_KEYWORD_CONTAINS];
    struct evaluated own = nothing_evaluated(walk);
    own.prefix = items.prefix->count;
    if (items.rest != NULL) {
        own.others = walk->work->anything;
    } else if (contains != NULL && ld_subschema_draft(subschema) >= LD_DRAFT_2020) {
        own.others = ld_formula_reference(walk->work, ld_site_within(subschema, contains));
    }
    return own;
}

/* The cases of a subschema that need not hold. */
static void add_branch(const struct walk *walk, case_array *cases, struct ld_site site) {
    struct ld_formula *holds = ld_formula_reference(walk->work, site);
    add_cases(walk, cases, holds, cases_at(walk, site));
}

static case_array with_branches(const struct walk *walk, case_array cases,
                                const struct ld_subschema *subschema, enum ld_keyword keyword) {
    const struct ld_json *list =
        ld_expect(walk->work, subschema->keywords.at[keyword], LD_JSON_ARRAY);
    case_array options = single(walk, nothing_evaluated(walk));
    for (uint32_t i = 0; i < list->count; i++) {
        struct ld_site site = ld_site_within(subschema, &list->items[i]);
        if (keyword == LD_KEYWORD_ALL_OF) {
            options = product(walk, options, cases_at(walk, site));
        } else if (keyword == LD_KEYWORD_ANY_OF) {
            case_array option = single(walk, nothing_evaluated(walk));
            add_branch(walk, &option, site);
            options = product(walk, options, option);
        } else {
            add_branch(walk, &options, site);
        }
    }
    return product(walk, cases, options);
}

static case_array conditional_cases(const struct walk *walk, const struct ld_subschema *subschema) {
    const struct ld_json *const *at = subschema->keywords.at;
    struct ld_site condition = ld_site_within(subschema, at[LD_KEYWORD_IF]);
    struct ld_formula *holds = ld_formula_reference(walk->work, condition);
    case_array cases = single(walk, nothing_evaluated(walk));
    case_array tested = cases_at(walk, condition);
    case_array then = cases_at(walk, ld_site_within(subschema, at[LD_KEYWORD_THEN]));
    add_cases(walk, &cases, holds, product(walk, tested, then));
    case_array otherwise = cases_at(walk, ld_site_within(subschema, at[LD_KEYWORD_ELSE]));
    add_cases(walk, &cases, ld_formula_not(walk->work, holds), otherwise);
    return cases;
}

static case_array with_dependents(const struct walk *walk, case_array cases,
                                  const struct ld_subschema *subschema) {
    const struct ld_json *map =
        ld_expect(walk->work, subschema->keywords.at[LD_KEYWORD_DEPENDENT_SCHEMAS], LD_JSON_OBJECT);
    for (uint32_t i = 0; i < map->count; i++) {
        case_array option = single(walk, nothing_evaluated(walk));
        struct ld_formula *has_key = ld_formula_has_key(walk->work, map->members[i].key);
        add_cases(walk, &option, has_key,
                  cases_at(walk, ld_site_within(subschema, &map->members[i].value)));
        cases = product(walk, cases, option);
    }
    return cases;
}

/* For values that satisfy the subschema, and leaving out its own keyword for the unevaluated. */
static case_array cases_of(const struct walk *walk, const struct ld_subschema *subschema) {
    static const enum ld_keyword references[] = {LD_KEYWORD_REF, LD_KEYWORD_DYNAMIC_REF,
                                                 LD_KEYWORD_RECURSIVE_REF};
    bool is_object = walk->type == LD_JSON_OBJECT;
    case_array cases =
        single(walk, is_object ? own_keys(walk, subschema) : own_items(walk, subschema));
    for (size_t i = 0; i < LD_COUNT_OF(references); i++) {
        if (subschema->keywords.at[references[i]] != NULL) {
            struct ld_site target = ld_subschema_follow(walk->work, subschema, references[i]);
            cases = product(walk, cases, cases_at(walk, target));
        }
    }
    cases = with_branches(walk, cases, subschema, LD_KEYWORD_ALL_OF);
    cases = with_branches(walk, cases, subschema, LD_KEYWORD_ANY_OF);
    cases = with_branches(walk, cases, subschema, LD_KEYWORD_ONE_OF);
    if (subschema->keywords.at[LD_KEYWORD_IF] != NULL) {
        cases = product(walk, cases, conditional_cases(walk, subschema));
    }
    return is_object ? with_dependents(walk, cases, subschema) : cases;
}

/* Takes a site without a schema too. */
static case_array cases_at(const struct walk *walk, struct ld_site site) {
    struct ld_subschema subschema;
    struct evaluated plain = nothing_evaluated(walk);
    if (site.schema == NULL || !ld_site_open(walk->work, site, &subschema)) {
        return single(walk, plain);
    }
    if (subschema.keywords.at[walk->keyword] != NULL) {
        plain.others = walk->work->anything;
        return single(walk, plain);
    }
    ld_work_descend(walk->work);
    case_array cases = cases_of(walk, &subschema);
    walk->work->depth--;
    return cases;
}

/* ---- The formula ---- */

/* The values in which all that the case leaves unevaluated satisfies `rule`. */
static const struct ld_clause *passing(const struct walk *walk, const struct evaluated *one,
                                       struct ld_formula *rule) {
    struct ld_schema_workspace *work = walk->work;
    struct ld_clause plan = *work->whole[walk->type];
    rule = ld_formula_or(work, rule, one->others);
    if (rule == work->anything) {
        return work->whole[walk->type];
    }
    if (walk->type == LD_JSON_ARRAY) {
        struct ld_formula **prefix = LD_WORK_NEW(work, struct ld_formula *, one->prefix);
        for (uint32_t i = 0; i < one->prefix; i++) {
            prefix[i] = work->anything;
        }
        plan.prefix.items = prefix;
        plan.prefix.count = one->prefix;
        plan.rest = rule;
        return ld_clause_make(work, &plan);
    }
    plan.members = one->names;
    ld_clause_divide_keys(work, &plan, one->patterns, rule);
    return ld_clause_make(work, &plan);
}

struct ld_formula *ld_read_unevaluated(struct ld_schema_workspace *work,
                                       const struct ld_subschema *subschema,
                                       enum ld_json_type type) {
    struct walk walk = {work, type,
                        type == LD_JSON_OBJECT ? LD_KEYWORD_UNEVALUATED_PROPERTIES
                                               : LD_KEYWORD_UNEVALUATED_ITEMS};
    struct ld_formula *rule = ld_read_inner(work, subschema, subschema->keywords.at[walk.keyword]);
    if (rule == work->anything) {
        return rule;
    }
    enum ld_order outer = work->order;
    work->order = LD_ORDER_NONE; /* the cases only ask which branches hold */
    case_array cases = cases_of(&walk, subschema);
    work->order = outer;
    struct ld_formula **options = LD_WORK_NEW(work, struct ld_formula *, cases.count + 1);
    for (size_t i = 0; i < cases.count; i++) {
        const struct ld_clause *passed = passing(&walk, &cases.items[i], rule);
        struct ld_formula *passes = ld_formula_of(work, (struct ld_clauses){&passed, 1});
        options[i] = ld_formula_and(work, passes, cases.items[i].condition);
    }
    options[cases.count] = ld_formula_of_types(work, LD_ALL_TYPES & ~LD_TYPE_BIT(type));
    return ld_formula_join(work, LD_FORMULA_ANY, options, cases.count + 1);
}
