#include "mask/schema/finish/finish.h"

#include "base/utf8.h"

uint64_t ld_class_count(struct ld_schema_workspace *work, const struct ld_clause *objects,
                        const struct ld_class *class, uint64_t cap) {
    ld_term keys = (ld_term) class->keys;
    if (keys == LD_TERM_ANYTHING) {
        return cap;
    }
    uint64_t count = ld_term_count(work->pool, keys, cap + objects->members.count);
    for (size_t i = 0; i < objects->members.count && count < cap + objects->members.count - i;
         i++) {
        count -= ld_word_matches(work, keys, objects->members.items[i].name);
    }
    return count < cap ? count : cap;
}

/* The first witness moves to the end of the list when it is left to the rest or the classes, and
 * leaves the list otherwise. So after as many turns as there were witnesses, all are placed. */
static const struct ld_clause *pass_on(struct ld_schema_workspace *work,
                                       const struct ld_clause *clause, struct ld_witness *placed) {
    struct ld_clause plan = *clause;
    plan.witnesses.items++;
    plan.witnesses.count--;
    if (placed != NULL) {
        placed->is_placed = true;
        ld_clause_add_witness(work, &plan, placed);
    }
    return ld_clause_make(work, &plan);
}

static void place_in_array(struct ld_schema_workspace *work, const struct ld_clause *arrays,
                           struct ld_union *sum) {
    struct ld_witness witness = arrays->witnesses.items[0];
    const struct ld_clause *without = pass_on(work, arrays, NULL);
    for (uint32_t i = witness.first; i < arrays->prefix.count; i++) {
        ld_union_add(work, sum, ld_clause_with_item(work, without, i, witness.value));
    }
    witness.first = (uint32_t)arrays->prefix.count;
    witness.value = ld_formula_refine(work, arrays->rest, witness.value);
    ld_union_add(work, sum, pass_on(work, arrays, &witness));
}

/* A clause with the same members that says nothing of them, so that witnesses which have come to
 * mean the same are equal. */
static const struct ld_clause *names_of(struct ld_schema_workspace *work,
                                        const struct ld_clause *objects) {
    return ld_clause_with_names(work, work->whole[LD_JSON_OBJECT], objects->members);
}

static void place_in_object(struct ld_schema_workspace *work, const struct ld_clause *objects,
                            struct ld_union *sum) {
    struct ld_witness witness = objects->witnesses.items[0];
    const struct ld_clause *without = pass_on(work, objects, NULL);
    for (size_t i = 0; i < objects->members.count; i++) {
        struct ld_word *name = objects->members.items[i].name;
        if (ld_witness_admits(work, &witness, name)) {
            ld_union_add(work, sum, ld_clause_with_key(work, without, name, witness.value));
        }
    }
    witness.outside = names_of(work, objects);
    for (size_t i = 0; i < objects->classes.count; i++) {
        struct ld_class class = objects->classes.items[i];
        class.keys = ld_term_and(work->pool, (ld_term) class.keys, witness.keys);
        if (ld_witness_suits(work, &witness, &class) &&
            ld_class_count(work, objects, &class, 1) > 0) {
            ld_union_add(work, sum, pass_on(work, objects, &witness));
            return;
        }
    }
}

static const struct ld_clause *with_refusal(struct ld_schema_workspace *work,
                                            const struct ld_clause *clause,
                                            const struct ld_json *origin, const char *reason) {
    struct ld_clause plan = *clause;
    plan.witnesses.items = NULL;
    plan.witnesses.count = 0;
    return ld_clause_with_refusal(work, ld_clause_make(work, &plan),
                                  ld_refusal_new(work, origin, reason));
}

/* Where the places that might meet a witness come to an end, each is spelt out as a branch. */
enum {
    MAX_SPELT_ITEMS = 256,
    MAX_SPELT_KEYS = 64,
    MAX_SPELT_KEY_SIZE = 256,
};

struct witness_listing {
    struct ld_schema_workspace *work;
    LD_ARRAY(struct ld_member) members;
    uint8_t key[MAX_SPELT_KEY_SIZE + 4];
};

/* Lists the few keys that go on from the first `size` bytes, but for very long ones. */
static void list_keys(struct witness_listing *listing, ld_term keys, size_t size) {
    struct ld_schema_workspace *work = listing->work;
    if (ld_term_is_nullable(work->pool, keys)) {
        struct ld_word *name = ld_work_word(work, (struct ld_bytes){listing->key, size});
        LD_WORK_PUSH(work, &listing->members, (struct ld_member){.name = name});
    }
    struct ld_edges edges = ld_term_edges(work->pool, keys);
    for (uint32_t i = 0; i < edges.count && size < MAX_SPELT_KEY_SIZE; i++) {
        for (uint32_t next = edges.items[i].first; next <= edges.items[i].last; next++) {
            list_keys(listing, edges.items[i].next,
                      size + ld_utf8_encode(next, listing->key + size));
        }
    }
}

static const struct ld_clause *spell_out_keys(struct ld_schema_workspace *work,
                                              const struct ld_clause *objects) {
    struct witness_listing listing = {.work = work};
    for (size_t i = 0; i < objects->witnesses.count; i++) {
        const struct ld_witness *witness = &objects->witnesses.items[i];
        for (size_t j = 0; j < witness->outside->members.count; j++) {
            LD_WORK_PUSH(work, &listing.members, witness->outside->members.items[j]);
        }
        for (size_t j = 0; j < objects->classes.count; j++) {
            const struct ld_class *class = &objects->classes.items[j];
            ld_term keys = ld_term_and(work->pool, (ld_term) class->keys, witness->keys);
            if (class->value != work->nothing &&
                ld_term_count(work->pool, keys, MAX_SPELT_KEYS + 1) <= MAX_SPELT_KEYS) {
                list_keys(&listing, keys, 0);
            }
        }
    }
    size_t count = ld_members_merge(work, listing.members.items, listing.members.count);
    return ld_clause_with_names(work, objects, (struct ld_members){listing.members.items, count});
}

static const struct ld_clause *spell_out_items(struct ld_schema_workspace *work,
                                               const struct ld_clause *arrays) {
    uint32_t count = arrays->max == LD_UNBOUNDED ? 0 : arrays->max;
    if (count > MAX_SPELT_ITEMS) {
        return with_refusal(
            work, arrays, work->origin,
            "it requires an item of some kind, which works with a maxItems of at most "
            "256 or with none");
    }
    for (size_t i = 0; i < arrays->witnesses.count; i++) {
        uint32_t first = arrays->witnesses.items[i].first;
        count = first > count ? first : count;
    }
    return ld_clause_unroll(work, arrays, count);
}

static const struct ld_clause *check_placed(struct ld_schema_workspace *work,
                                            const struct ld_clause *clause) {
    size_t count = clause->witnesses.count;
    const char *reason =
        count > LD_MAX_WITNESSES ? "too many different items or keys are required of one value"
        : clause->max != LD_UNBOUNDED
            ? "it requires a key that no properties name, which does not work with maxProperties"
            : NULL;
    return count == 0 || reason == NULL
               ? clause
               : with_refusal(work, clause, clause->witnesses.items[0].origin, reason);
}

static bool is_unplaced(const struct ld_clause *clause) {
    const struct ld_witness *first = clause->witnesses.items;
    return clause->witnesses.count > 0 && !first->is_placed;
}

static void place(struct ld_schema_workspace *work, const struct ld_clause *clause,
                  struct ld_union *sum) {
    if (!is_unplaced(clause)) {
        clause = check_placed(work, clause);
        ld_union_add(work, sum, clause->unique != NULL ? ld_unique_place(work, clause) : clause);
        return;
    }
    struct ld_union branches = {0};
    work->origin = clause->witnesses.items[0].origin;
    (clause->type == LD_JSON_ARRAY ? place_in_array : place_in_object)(work, clause, &branches);
    struct ld_clauses all = ld_union_finish(work, &branches);
    ld_work_descend(work);
    for (size_t i = 0; i < all.count; i++) {
        place(work, all.items[i], sum);
    }
    work->depth--;
}

struct ld_clauses ld_place(struct ld_schema_workspace *work, struct ld_clauses clauses) {
    size_t plain = 0;
    while (plain < clauses.count && clauses.items[plain]->witnesses.count == 0 &&
           clauses.items[plain]->unique == NULL) {
        plain++;
    }
    if (plain == clauses.count) {
        return clauses;
    }
    struct ld_union sum = {0};
    for (size_t i = 0; i < clauses.count; i++) {
        const struct ld_clause *clause = clauses.items[i];
        if (clause->witnesses.count > 0) {
            work->origin = clause->witnesses.items[0].origin;
            clause =
                (clause->type == LD_JSON_ARRAY ? spell_out_items : spell_out_keys)(work, clause);
        }
        place(work, clause, &sum);
    }
    return ld_union_finish(work, &sum);
}

void ld_witnesses_divide_classes(struct ld_schema_workspace *work, struct ld_clause *plan) {
    for (size_t i = 0; i < plan->witnesses.count; i++) {
        ld_term inside = plan->witnesses.items[i].keys;
        ld_term sides[] = {inside, ld_term_not(work->pool, inside)};
        ld_class_array divided = {0};
        for (size_t j = 0; j < plan->classes.count * 2; j++) {
            struct ld_class class = plan->classes.items[j / 2];
            class.keys = ld_term_and(work->pool, (ld_term) class.keys, sides[j % 2]);
            if (!ld_term_is_empty(work->pool, (ld_term) class.keys)) {
                LD_WORK_PUSH(work, &divided, class);
            }
        }
        plan->classes.items = divided.items;
        plan->classes.count = divided.count;
    }
}

struct ld_formula *ld_witnesses_value(struct ld_schema_workspace *work,
                                      const struct ld_clause *clause, const struct ld_class *class,
                                      unsigned bits) {
    struct ld_formula *value = class != NULL ? class->value : clause->rest;
    for (; bits != 0; bits &= bits - 1) {
        const struct ld_witness *witness = &clause->witnesses.items[__builtin_ctz(bits)];
        if (class != NULL &&
            ld_term_is_empty(work->pool,
                             ld_term_and(work->pool, (ld_term) class->keys, witness->keys))) {
            return work->nothing;
        }
        value = ld_formula_and(work, value, witness->value);
    }
    return value;
}
