/* The algebra of clauses of objects. Two clauses are compared by walking their sorted members
 * side by side; where only one names a key, the other's classes say what its value may be. */
#include "mask/schema/logic/expand.h"

/* ---- Members ---- */

static int compare_name(const void *name, const void *member) {
    uint32_t first = ((const struct ld_word *)name)->id;
    uint32_t second = ((const struct ld_member *)member)->name->id;
    return (first > second) - (first < second);
}

static int compare_members(const void *a, const void *b) {
    return compare_name(((const struct ld_member *)a)->name, b);
}

size_t ld_members_merge(struct ld_schema_workspace *work, struct ld_member *members, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct ld_member member = members[i];
        size_t position = member.name->position;
        if (position < kept && members[position].name == member.name) {
            members[position].required |= member.required;
            members[position].order |= member.order;
            members[position].value = member.value != NULL ? member.value : members[position].value;
        } else {
            member.name->position = (uint32_t)kept;
            members[kept++] = member;
        }
    }
    ld_work_sort(work, members, kept, sizeof *members, compare_members);
    return kept;
}

const struct ld_member *ld_clause_member(const struct ld_clause *objects,
                                         const struct ld_word *name) {
    return objects->members.count == 0
               ? NULL
               : bsearch(name, objects->members.items, objects->members.count,
                         sizeof(struct ld_member), compare_name);
}

/* What the classes say of a key. */
static struct ld_member unnamed_member(struct ld_schema_workspace *work,
                                       const struct ld_clause *objects, struct ld_word *name) {
    size_t i = 0;
    while (i + 1 < objects->classes.count &&
           !ld_word_matches(work, (ld_term)objects->classes.items[i].keys, name)) {
        i++;
    }
    return (struct ld_member){name, objects->classes.items[i].value, .rank = LD_UNLISTED};
}

static struct ld_member member_for(struct ld_schema_workspace *work,
                                   const struct ld_clause *objects, struct ld_word *name) {
    const struct ld_member *member = ld_clause_member(objects, name);
    return member != NULL ? *member : unnamed_member(work, objects, name);
}

/* Visits each key that either clause names. */
struct pairing {
    const struct ld_clause *clauses[2];
    size_t next[2];
    struct ld_member a;
    struct ld_member b;
};

static const struct ld_member *peek(const struct pairing *pairing, int side) {
    const struct ld_clause *clause = pairing->clauses[side];
    size_t next = pairing->next[side];
    return next < clause->members.count ? &clause->members.items[next] : NULL;
}

static bool next_pair(struct ld_schema_workspace *work, struct pairing *pairing) {
    const struct ld_member *a = peek(pairing, 0);
    const struct ld_member *b = peek(pairing, 1);
    if (a == NULL && b == NULL) {
        ld_work_charge(work, (pairing->next[0] + pairing->next[1]) / 8);
        return false;
    }
    struct ld_word *name = b == NULL || (a && a->name->id < b->name->id) ? a->name : b->name;
    bool in_a = a != NULL && a->name == name;
    bool in_b = b != NULL && b->name == name;
    pairing->a = in_a ? *a : unnamed_member(work, pairing->clauses[0], name);
    pairing->b = in_b ? *b : unnamed_member(work, pairing->clauses[1], name);
    pairing->next[0] += in_a;
    pairing->next[1] += in_b;
    return true;
}

/* The same objects, but for what they say of one key. */
static const struct ld_clause *with_member(struct ld_schema_workspace *work,
                                           const struct ld_clause *objects,
                                           struct ld_member member) {
    const struct ld_member *old = objects->members.items;
    struct ld_member *members = LD_WORK_NEW(work, struct ld_member, objects->members.count + 1);
    size_t count = 0;
    size_t i = 0;
    for (; i < objects->members.count && old[i].name->id < member.name->id; i++) {
        members[count++] = old[i];
    }
    members[count++] = member;
    for (; i < objects->members.count; i++) {
        if (old[i].name != member.name) {
            members[count++] = old[i];
        }
    }
    struct ld_clause plan = *objects;
    plan.members.items = members;
    plan.members.count = count;
    return ld_clause_make(work, &plan);
}

const struct ld_clause *ld_clause_with_key(struct ld_schema_workspace *work,
                                           const struct ld_clause *objects, struct ld_word *name,
                                           struct ld_formula *value) {
    struct ld_member member = member_for(work, objects, name);
    member.value = ld_formula_refine(work, member.value, value);
    member.required = true;
    return member.value == work->nothing ? NULL : with_member(work, objects, member);
}

/* The objects that break what a member of another clause says. One that is required is broken both
 * by leaving it out and by another value, which is one clause and not two. */
static const struct ld_clause *breaking(struct ld_schema_workspace *work,
                                        const struct ld_clause *objects,
                                        const struct ld_member *rule) {
    struct ld_member member = member_for(work, objects, rule->name);
    member.value = ld_formula_refine(work, member.value, ld_formula_not(work, rule->value));
    member.required |= !rule->required;
    return member.required && member.value == work->nothing ? NULL
                                                            : with_member(work, objects, member);
}

const struct ld_clause *ld_clause_with_names(struct ld_schema_workspace *work,
                                             const struct ld_clause *objects,
                                             struct ld_members names) {
    struct ld_clause other = *work->whole[LD_JSON_OBJECT];
    other.members = names;
    struct ld_member *members =
        LD_WORK_NEW(work, struct ld_member, objects->members.count + names.count);
    struct ld_clause plan = *objects;
    plan.members.items = members;
    plan.members.count = 0;
    for (struct pairing pair = {.clauses = {objects, &other}}; next_pair(work, &pair);) {
        members[plan.members.count++] = pair.a;
    }
    return ld_clause_make(work, &plan);
}

static bool is_listed_free(const struct ld_member *member) {
    return member->rank != LD_UNLISTED && member->order == LD_ORDER_NONE;
}

const struct ld_clause *ld_clause_with_free_keys(struct ld_schema_workspace *work,
                                                 const struct ld_clause *branch,
                                                 const struct ld_clause *parent) {
    struct ld_member *members = NULL;
    ld_work_charge(work, branch->members.count / 8);
    for (size_t i = 0; i < branch->members.count; i++) {
        const struct ld_member *own = &branch->members.items[i];
        const struct ld_member *listed =
            own->order == LD_ORDER_NONE ? NULL : ld_clause_member(parent, own->name);
        if (listed == NULL || !is_listed_free(listed)) {
            continue;
        }
        if (members == NULL) {
            members = LD_WORK_NEW(work, struct ld_member, branch->members.count);
            memcpy(members, branch->members.items, branch->members.count * sizeof *members);
        }
        members[i].order = LD_ORDER_NONE;
    }
    struct ld_clause plan = *branch;
    plan.members.items = members;
    return members == NULL ? branch : ld_clause_make(work, &plan);
}

/* ---- Classes and witnesses ---- */

void ld_classes_add(struct ld_schema_workspace *work, ld_class_array *classes, ld_term keys,
                    struct ld_formula *value) {
    if (keys != LD_TERM_ANYTHING && ld_term_is_empty(work->pool, keys)) {
        return;
    }
    ld_work_charge(work, classes->count / 16);
    for (size_t i = 0; i < classes->count; i++) {
        if (classes->items[i].value == value) {
            classes->items[i].keys = ld_term_or(work->pool, (ld_term)classes->items[i].keys, keys);
            return;
        }
    }
    if (classes->count == LD_MAX_KEY_CLASSES) {
        ld_work_fail(work, LD_LIMIT_EXCEEDED, work->origin,
                     "overlapping patterns split the keys into more than the limit of %d classes; "
                     "anchor them with ^ and $",
                     LD_MAX_KEY_CLASSES);
    }
    LD_WORK_PUSH(work, classes, (struct ld_class){keys, value});
}

void ld_clause_divide_keys(struct ld_schema_workspace *work, struct ld_clause *plan, ld_term keys,
                           struct ld_formula *otherwise) {
    ld_class_array classes = {0};
    ld_classes_add(work, &classes, keys, work->anything);
    ld_classes_add(work, &classes, ld_term_not(work->pool, keys), otherwise);
    plan->classes.items = classes.items;
    plan->classes.count = classes.count;
}

static bool is_open(const struct ld_schema_workspace *work, const struct ld_clause *objects) {
    return objects->classes.items == work->whole[LD_JSON_OBJECT]->classes.items;
}

static void narrow_classes(struct ld_schema_workspace *work, struct ld_clause *plan,
                           const struct ld_clause *b) {
    if (is_open(work, b) || plan->classes.items == b->classes.items) {
        return;
    }
    if (is_open(work, plan)) {
        plan->classes = b->classes;
        return;
    }
    ld_class_array classes = {0};
    for (size_t i = 0; i < plan->classes.count; i++) {
        for (size_t j = 0; j < b->classes.count; j++) {
            struct ld_class first = plan->classes.items[i];
            struct ld_class second = b->classes.items[j];
            ld_classes_add(work, &classes,
                           ld_term_and(work->pool, (ld_term)first.keys, (ld_term)second.keys),
                           ld_formula_and(work, first.value, second.value));
        }
    }
    ld_work_charge(work, plan->classes.count * b->classes.count);
    plan->classes.items = classes.items;
    plan->classes.count = classes.count;
}

bool ld_witness_admits(struct ld_schema_workspace *work, const struct ld_witness *witness,
                       const struct ld_word *name) {
    return ld_clause_member(witness->outside, name) == NULL &&
           ld_word_matches(work, witness->keys, name);
}

bool ld_witness_suits(struct ld_schema_workspace *work, const struct ld_witness *witness,
                      const struct ld_class *class) {
    return class->value != work->nothing &&
           !ld_term_is_empty(work->pool,
                             ld_term_and(work->pool, (ld_term) class->keys, witness->keys)) &&
           ld_formula_refine(work, class->value, witness->value) != work->nothing;
}

static bool can_meet(struct ld_schema_workspace *work, const struct ld_clause *plan,
                     const struct ld_witness *witness) {
    for (size_t i = 0; i < plan->classes.count; i++) {
        if (ld_witness_suits(work, witness, &plan->classes.items[i])) {
            return true;
        }
    }
    for (size_t i = 0; i < plan->members.count; i++) {
        const struct ld_member *member = &plan->members.items[i];
        if (ld_witness_admits(work, witness, member->name) &&
            ld_formula_refine(work, member->value, witness->value) != work->nothing) {
            return true;
        }
    }
    return false;
}

/* ---- The algebra ---- */

static bool tidy(struct ld_schema_workspace *work, struct ld_clause *plan) {
    size_t required = 0;
    size_t allowed = 0;
    for (size_t i = 0; i < plan->members.count; i++) {
        const struct ld_member *member = &plan->members.items[i];
        if (member->required && member->value == work->nothing) {
            return false;
        }
        required += member->required;
        allowed += member->value != work->nothing;
    }
    if (plan->classes.count == 1 && plan->classes.items[0].keys != LD_TERM_ANYTHING) {
        struct ld_class *class = LD_WORK_NEW(work, struct ld_class, 1);
        *class = (struct ld_class){LD_TERM_ANYTHING, plan->classes.items[0].value};
        plan->classes.items = class;
    }
    bool is_closed = plan->classes.count == 1 && plan->classes.items[0].value == work->nothing;
    return required <= plan->max && (!is_closed || allowed >= plan->min);
}

static uint32_t count_ranks(const struct ld_clause *objects) {
    uint32_t count = 0;
    for (size_t i = 0; i < objects->members.count; i++) {
        uint32_t rank = objects->members.items[i].rank;
        count = rank != LD_UNLISTED && rank >= count ? rank + 1 : count;
    }
    return count;
}

bool ld_clause_will_close(const struct ld_schema_workspace *work, const struct ld_clause *objects) {
    return work->options.closes_objects && !objects->invites_keys &&
           objects->witnesses.count == 0 && count_ranks(objects) > 0;
}

static bool disjoint(struct ld_schema_workspace *work, const struct ld_clause *a,
                     const struct ld_clause *b) {
    for (struct pairing pair = {.clauses = {a, b}}; next_pair(work, &pair);) {
        if ((pair.a.required || pair.b.required) &&
            ld_formulas_are_disjoint(work, pair.a.value, pair.b.value)) {
            return true;
        }
    }
    return false;
}

static bool narrow_members(struct ld_schema_workspace *work, struct ld_clause *plan,
                           const struct ld_clause *b) {
    struct ld_member *members =
        LD_WORK_NEW(work, struct ld_member, plan->members.count + b->members.count);
    size_t count = 0;
    uint32_t ranks = count_ranks(plan);
    for (struct pairing pair = {.clauses = {plan, b}}; next_pair(work, &pair);) {
        struct ld_member both = pair.a;
        both.value = ld_formula_and(work, pair.a.value, pair.b.value);
        both.required |= pair.b.required;
        both.alias_of = pair.a.alias_of != NULL ? pair.a.alias_of : pair.b.alias_of;
        both.order |= is_listed_free(&pair.a) ? pair.b.order & LD_ORDER_KEPT : pair.b.order;
        if (both.rank == LD_UNLISTED && pair.b.rank != LD_UNLISTED) {
            both.rank = ranks + pair.b.rank;
        }
        bool is_new = both.value != pair.a.value && both.value != pair.b.value;
        if (both.required && (is_new || !pair.a.required) && both.value->kind == LD_FORMULA_ALL &&
            ld_formula_is_empty(work, both.value)) {
            return false;
        }
        members[count++] = both;
    }
    plan->members.items = members;
    plan->members.count = count;
    return true;
}

static bool narrow(struct ld_schema_workspace *work, struct ld_clause *plan,
                   const struct ld_clause *b) {
    if (disjoint(work, plan, b) || !narrow_members(work, plan, b)) {
        return false;
    }
    narrow_classes(work, plan, b);
    plan->invites_keys |= b->invites_keys;
    for (size_t i = 0; i < plan->witnesses.count; i++) {
        if (!can_meet(work, plan, &plan->witnesses.items[i])) {
            return false;
        }
    }
    return true;
}

/* A tag is a key whose constant value tells the branches of a union apart. */
static bool is_tag(struct ld_schema_workspace *work, const struct ld_member *member) {
    size_t count = ld_formula_count_constants(work, member->value);
    return count == 1 || (count > 0 && member->required);
}

/* Adds the objects that break a tag of `b`, and returns the others. Only those need to break
 * anything else, and they are disjoint from the other branches, so subtracting one branch after
 * another makes a sum of clauses and not a product. */
static const struct ld_clause *split_by_tags(struct ld_schema_workspace *work,
                                             const struct ld_clause *a, const struct ld_clause *b,
                                             struct ld_union *difference) {
    for (size_t i = 0; i < b->members.count && a != NULL; i++) {
        const struct ld_member *rule = &b->members.items[i];
        if (is_tag(work, rule)) {
            ld_union_add(work, difference, breaking(work, a, rule));
            struct ld_member member = member_for(work, a, rule->name);
            member.value = ld_formula_refine(work, member.value, rule->value);
            member.required |= rule->required;
            a = with_member(work, a, member);
        }
    }
    return a;
}

static void violate(struct ld_schema_workspace *work, const struct ld_clause *a,
                    const struct ld_clause *b, struct ld_union *difference) {
    a = split_by_tags(work, a, b, difference);
    if (a == NULL) {
        return;
    }
    for (size_t i = 0; i < b->members.count; i++) {
        ld_union_add(work, difference, breaking(work, a, &b->members.items[i]));
    }
    for (size_t i = 0; i < b->classes.count; i++) {
        struct ld_witness witness = {.keys = (ld_term)b->classes.items[i].keys,
                                     .outside = b,
                                     .value = ld_formula_not(work, b->classes.items[i].value),
                                     .origin = work->origin};
        if (witness.value != work->nothing) {
            ld_union_add(work, difference, ld_clause_with_witness(work, a, witness));
        }
    }
}

static bool classes_cover(const struct ld_clause *wide, const struct ld_clause *narrow_clause) {
    if (wide->classes.items == narrow_clause->classes.items) {
        return true;
    }
    bool cover = wide->classes.count == 1 || narrow_clause->classes.count == 1;
    for (size_t i = 0; cover && i < wide->classes.count; i++) {
        for (size_t j = 0; cover && j < narrow_clause->classes.count; j++) {
            cover = ld_formula_implies(narrow_clause->classes.items[j].value,
                                       wide->classes.items[i].value);
        }
    }
    return cover;
}

/* Whether closing `wide` would take away keys that `narrow_clause` keeps. */
static bool closes_tighter(const struct ld_schema_workspace *work, const struct ld_clause *wide,
                           const struct ld_clause *narrow_clause) {
    if (!ld_clause_will_close(work, wide)) {
        return false;
    }
    for (size_t i = 0; i < narrow_clause->members.count; i++) {
        if (ld_clause_member(wide, narrow_clause->members.items[i].name) == NULL) {
            return true;
        }
    }
    return !ld_clause_will_close(work, narrow_clause);
}

static bool covers(struct ld_schema_workspace *work, const struct ld_clause *wide,
                   const struct ld_clause *narrow_clause) {
    for (struct pairing pair = {.clauses = {wide, narrow_clause}}; next_pair(work, &pair);) {
        bool lacks_alias = pair.b.alias_of != NULL && pair.b.alias_of != pair.a.alias_of;
        if (lacks_alias || pair.a.required > pair.b.required ||
            !ld_formula_implies(pair.b.value, pair.a.value)) {
            ld_work_charge(work, pair.next[0] / 8);
            return false;
        }
    }
    return classes_cover(wide, narrow_clause) && !closes_tighter(work, wide, narrow_clause);
}

const struct ld_algebra ld_object_algebra = {tidy, narrow, violate, disjoint, covers};
