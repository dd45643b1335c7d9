/* A shape is made when it is first named and filled in later, so cycles and long chains need no
 * recursion. A deferred refusal that is reached here refuses the schema. */
#include "mask/schema/finish/finish.h"

struct emitter {
    struct ld_schema_workspace *work;
    struct ld_arena *arena;
    struct ld_schema *schema;
    ld_clause_array unfilled;
};

static void *allocate(struct emitter *emitter, size_t count, size_t item_size) {
    void *memory = ld_arena_allocate(emitter->arena, count, item_size);
    struct ld_meter *meter = emitter->work->meter;
    ld_meter_allocated(meter, memory != NULL);
    if (memory == NULL || !ld_meter_memory(meter, count * item_size)) {
        ld_work_abandon(emitter->work);
    }
    return memory;
}

#define NEW(emitter, type, count) ((type *)allocate(emitter, count, sizeof(type)))

static const void *copy(struct emitter *emitter, const void *items, size_t count,
                        size_t item_size) {
    void *memory = allocate(emitter, count, item_size);
    return count == 0 ? memory : memcpy(memory, items, count * item_size);
}

static struct ld_numbers emit_numbers(struct emitter *emitter, struct ld_numbers numbers) {
    struct ld_decimal *low = &numbers.low.value;
    struct ld_decimal *high = &numbers.high.value;
    low->digits = copy(emitter, low->digits, low->count, 1);
    high->digits = copy(emitter, high->digits, high->count, 1);
    numbers.avoided =
        copy(emitter, numbers.avoided, numbers.avoided_count, sizeof *numbers.avoided);
    return numbers;
}

static bool is_float(const struct emitter *emitter, const struct ld_clause *clause) {
    return ld_clause_is_float(clause) && !emitter->work->has_draft_4;
}

/* ---- Nodes ---- */

static const struct ld_shape *shape_for(struct emitter *emitter, const struct ld_clause *clause) {
    struct ld_clause_status *status = clause->status;
    if (clause->refusal != NULL) {
        ld_work_fail(emitter->work, LD_UNSUPPORTED, clause->refusal->origin, "%s",
                     clause->refusal->reason);
    }
    if (status->shape == NULL) {
        status->shape = NEW(emitter, struct ld_shape, 1);
        status->shape->type = clause->type;
        status->shape->id = emitter->schema->shape_count++;
        LD_WORK_PUSH(emitter->work, &emitter->unfilled, clause);
    }
    return status->shape;
}

static bool has_fractions(struct ld_clauses clauses) {
    for (size_t i = 0; i < clauses.count; i++) {
        const struct ld_clause *clause = clauses.items[i];
        if (clause->type == LD_JSON_NUMBER && clause->status->is_inhabited &&
            !ld_numbers_are_integers(clause->numbers)) {
            return true;
        }
    }
    return false;
}

/* Where 1 and 1.5 may stand, a model that means 1.0 writes "1." and must not be left with only the
 * 5. The clause's own shape is shared with places that take no fraction, so this makes another. */
static const struct ld_shape *shape_among_fractions(struct emitter *emitter,
                                                    const struct ld_clause *clause) {
    if (clause->type != LD_JSON_NUMBER || clause->refusal != NULL ||
        !ld_numbers_are_point(clause->numbers) || !ld_numbers_are_integers(clause->numbers)) {
        return shape_for(emitter, clause);
    }
    struct ld_shape *shape = NEW(emitter, struct ld_shape, 1);
    *shape = (struct ld_shape){.type = LD_JSON_NUMBER,
                               .id = emitter->schema->shape_count++,
                               .takes_zero_fraction = true,
                               .is_float = is_float(emitter, clause),
                               .numbers = emit_numbers(emitter, *clause->numbers)};
    return shape;
}

/* NULL for a formula without values. Formulas with the same inhabited clauses share a node. */
static const struct ld_schema_node *node_for(struct emitter *emitter, struct ld_formula *formula) {
    struct ld_schema_workspace *work = emitter->work;
    formula = ld_formula_resolve(work, formula);
    if (formula->node != NULL || !formula->is_inhabited) {
        return formula->node;
    }
    struct ld_clauses kept = formula->placed;
    if (formula->kind != LD_FORMULA_CLAUSES) {
        const struct ld_clause **inhabited =
            LD_WORK_NEW(work, const struct ld_clause *, kept.count);
        kept = (struct ld_clauses){inhabited, 0};
        for (size_t i = 0; i < formula->placed.count; i++) {
            inhabited[kept.count] = formula->placed.items[i];
            kept.count += inhabited[kept.count]->status->is_inhabited;
        }
    }
    struct ld_formula *owner =
        formula->kind == LD_FORMULA_CLAUSES ? formula : ld_formula_of(work, kept);
    if (owner->node == NULL) {
        struct ld_schema_node *node = NEW(emitter, struct ld_schema_node, 1);
        const struct ld_shape **shapes = NEW(emitter, const struct ld_shape *, kept.count);
        *node = (struct ld_schema_node){.id = emitter->schema->node_count++, .shapes = shapes};
        bool is_fractional = !work->has_draft_4 && has_fractions(kept);
        for (size_t i = 0; i < kept.count; i++) {
            if (kept.items[i]->status->is_inhabited) {
                shapes[node->shape_count++] = is_fractional
                                                  ? shape_among_fractions(emitter, kept.items[i])
                                                  : shape_for(emitter, kept.items[i]);
            }
        }
        owner->node = node;
    }
    return formula->node = owner->node;
}

/* One for each set of witnesses. The class is NULL for the rest of an array. */
static const struct ld_schema_node *const *witness_nodes(struct emitter *emitter,
                                                         const struct ld_clause *clause,
                                                         const struct ld_class *class) {
    unsigned count = 1U << clause->witnesses.count;
    const struct ld_schema_node **nodes = NEW(emitter, const struct ld_schema_node *, count);
    for (unsigned bits = 0; bits < count; bits++) {
        nodes[bits] = node_for(emitter, ld_witnesses_value(emitter->work, clause, class, bits));
    }
    return nodes;
}

/* ---- Shapes ---- */

static struct ld_arrays emit_arrays(struct emitter *emitter, const struct ld_clause *clause) {
    const struct ld_schema_node **prefix =
        NEW(emitter, const struct ld_schema_node *, clause->prefix.count);
    struct ld_arrays arrays = {
        .prefix = prefix, .min_count = clause->min, .max_count = clause->max};
    uint32_t count = 0;
    while (count < clause->prefix.count &&
           (prefix[count] = node_for(emitter, clause->prefix.items[count])) != NULL) {
        count++;
    }
    arrays.prefix_count = count;
    arrays.witness_count = (uint32_t)clause->witnesses.count;
    arrays.rest = count == clause->prefix.count ? witness_nodes(emitter, clause, NULL)
                                                : NEW(emitter, const struct ld_schema_node *, 1);
    arrays.max_count = arrays.rest[0] == NULL ? count : clause->max;
    arrays.unique = clause->unique != NULL && arrays.max_count > 1;
    if (arrays.unique && ld_unique_is_compared(emitter->work, clause)) {
        ld_check_values_enough(emitter->work, clause);
        arrays.unique = false;
        arrays.is_compared = emitter->schema->compares_items = true;
    } else if (arrays.unique) {
        arrays.numerals = ld_unique_numerals(emitter->work, clause);
    }
    return arrays;
}

/* Keys that no `properties` lists come last, in the order in which they were first read. */
static int compare_ranks(const void *first, const void *second) {
    const struct ld_member *a = first;
    const struct ld_member *b = second;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->name->id > b->name->id) - (a->name->id < b->name->id);
}

/* The members are by rank, as the properties are. A property takes the shortest of its names, since
 * the distance to a match is counted with that. */
static void link_aliases(const struct ld_clause *clause, const struct ld_member *members,
                         struct ld_property *properties) {
    size_t count = clause->members.count;
    for (size_t i = 0; i < count; i++) {
        if (members[i].alias_of == NULL) {
            continue;
        }
        const struct ld_member *member = bsearch(ld_clause_member(clause, members[i].alias_of),
                                                 members, count, sizeof *members, compare_ranks);
        struct ld_property *meant = &properties[member - members];
        if (meant->value == NULL) {
            continue;
        }
        struct ld_bytes alias = properties[i].name;
        if (alias.size < meant->name.size) {
            properties[i].name = meant->name;
            meant->name = alias;
        }
        properties[i].alias_of = meant;
    }
}

static const struct ld_property *emit_properties(struct emitter *emitter,
                                                 const struct ld_clause *clause) {
    size_t count = clause->members.count;
    struct ld_member *members = LD_WORK_NEW(emitter->work, struct ld_member, count);
    for (size_t i = 0; i < count; i++) {
        members[i] = clause->members.items[i];
    }
    ld_work_sort(emitter->work, members, count, sizeof *members, compare_ranks);
    struct ld_property *properties = NEW(emitter, struct ld_property, count);
    for (size_t i = 0; i < count; i++) {
        struct ld_word *name = members[i].name;
        if (name->kept == NULL) {
            name->kept = copy(emitter, name->text.data, name->text.size, 1);
        }
        properties[i] = (struct ld_property){{name->kept, name->text.size},
                                             node_for(emitter, members[i].value),
                                             members[i].required,
                                             .keeps_order = members[i].order != LD_ORDER_NONE};
    }
    link_aliases(clause, members, properties);
    return properties;
}

static void check_witnesses(struct ld_schema_workspace *work, const struct ld_clause *clause,
                            const struct ld_objects *objects) {
    for (uint32_t witness = 0; witness < objects->witness_count; witness++) {
        bool is_met = false;
        for (uint32_t i = 0; i < objects->class_count && !is_met; i++) {
            const struct ld_key_class *class = &objects->classes[i];
            is_met = class->values[1U << witness] != NULL &&
                     ld_term_count(work->pool, class->keys, LD_ENDLESS) == LD_ENDLESS;
        }
        if (!is_met) {
            ld_work_fail(work, LD_UNSUPPORTED, clause->witnesses.items[witness].origin,
                         "it requires one of the keys of a pattern, which must have at most 64 or "
                         "more than two billion");
        }
    }
}

static struct ld_objects emit_objects(struct emitter *emitter, const struct ld_clause *clause) {
    struct ld_schema_workspace *work = emitter->work;
    struct ld_clause divided = *clause;
    ld_witnesses_divide_classes(work, &divided);
    struct ld_key_class *classes = NEW(emitter, struct ld_key_class, divided.classes.count);
    struct ld_objects objects = {.properties = emit_properties(emitter, clause),
                                 .property_count = (uint32_t)clause->members.count,
                                 .classes = classes,
                                 .witness_count = (uint32_t)clause->witnesses.count,
                                 .min_count = clause->min,
                                 .max_count = clause->max};
    for (size_t i = 0; i < divided.classes.count; i++) {
        const struct ld_class *class = &divided.classes.items[i];
        if (ld_class_is_kept(work, clause, class)) {
            ld_term keys = ld_term_determinise(work->pool, (ld_term) class->keys, false);
            classes[objects.class_count++] =
                (struct ld_key_class){keys, witness_nodes(emitter, clause, class)};
        }
    }
    check_witnesses(work, clause, &objects);
    return objects;
}

static struct ld_strings emit_strings(struct ld_schema_workspace *work,
                                      const struct ld_clause *clause) {
    ld_term term =
        ld_term_determinise(work->pool, ld_clause_term(work, clause), clause->max != LD_UNBOUNDED);
    return (struct ld_strings){term, clause->min, clause->max, clause->words.count > 0};
}

static void fill(struct emitter *emitter, const struct ld_clause *clause) {
    struct ld_shape *shape = clause->status->shape;
    switch (clause->type) {
    case LD_JSON_NUMBER:
        shape->numbers = emit_numbers(emitter, *clause->numbers);
        shape->is_float = is_float(emitter, clause);
        break;
    case LD_JSON_STRING:
        shape->strings = emit_strings(emitter->work, clause);
        break;
    case LD_JSON_ARRAY:
        shape->arrays = emit_arrays(emitter, clause);
        break;
    case LD_JSON_OBJECT:
        shape->objects = emit_objects(emitter, clause);
        break;
    default:
        break;
    }
    ld_work_charge(emitter->work, 1 + (clause->members.count + clause->prefix.count) / 4);
}

const struct ld_schema *ld_emit(struct ld_schema_workspace *work, struct ld_formula *root,
                                struct ld_arena *arena) {
    struct emitter emitter = {.work = work, .arena = arena};
    emitter.schema = NEW(&emitter, struct ld_schema, 1);
    emitter.schema->root = node_for(&emitter, root);
    while (emitter.unfilled.count > 0) {
        fill(&emitter, emitter.unfilled.items[--emitter.unfilled.count]);
    }
    emitter.schema->bare_integers =
        (work->has_draft_4 && work->has_integers) || work->has_machine_integers;
    return emitter.schema;
}
