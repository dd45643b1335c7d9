#include "mask/schema/finish/finish.h"

/* The first witness moves to the end of the list when it is left to the rest or the classes, and
 * leaves the list otherwise. So after as many turns as there were witnesses, all are placed. */
static const struct ld_sketch *pass_on(struct ld_workspace *work, const struct ld_sketch *sketch,
                                       const struct ld_witness *placed) {
    size_t count = sketch->witnesses.count;
    struct ld_witness *witnesses = LD_WORK_NEW(work, struct ld_witness, count);
    memcpy(witnesses, sketch->witnesses.items + 1, (count - 1) * sizeof *witnesses);
    if (placed != NULL) {
        witnesses[count - 1] = *placed;
        witnesses[count - 1].is_placed = true;
    }
    struct ld_sketch plan = *sketch;
    plan.witnesses.items = witnesses;
    plan.witnesses.count = count - (placed == NULL);
    return ld_sketch_make(work, &plan);
}

static void place_in_array(struct ld_workspace *work, const struct ld_sketch *arrays,
                           struct ld_union *sum) {
    struct ld_witness witness = arrays->witnesses.items[0];
    const struct ld_sketch *without = pass_on(work, arrays, NULL);
    for (uint32_t i = witness.first; i < arrays->prefix.count; i++) {
        ld_union_add(work, sum, ld_sketch_with_item(work, without, i, witness.value));
    }
    witness.first = (uint32_t)arrays->prefix.count;
    witness.value = ld_formula_refine(work, arrays->rest, witness.value);
    ld_union_add(work, sum, pass_on(work, arrays, &witness));
}

static void place_in_object(struct ld_workspace *work, const struct ld_sketch *objects,
                            struct ld_union *sum) {
    struct ld_witness witness = objects->witnesses.items[0];
    const struct ld_sketch *without = pass_on(work, objects, NULL);
    for (size_t i = 0; i < objects->members.count; i++) {
        struct ld_word *name = objects->members.items[i].name;
        if (ld_witness_admits(work, &witness, name)) {
            ld_union_add(work, sum, ld_sketch_with_key(work, without, name, witness.value));
        }
    }
    witness.outside = objects;
    for (size_t i = 0; i < objects->classes.count; i++) {
        if (ld_witness_suits(work, &witness, &objects->classes.items[i])) {
            ld_union_add(work, sum, pass_on(work, objects, &witness));
            return;
        }
    }
}

static const struct ld_sketch *doubted(struct ld_workspace *work, const struct ld_sketch *sketch,
                                       const struct ld_json *origin, const char *reason) {
    struct ld_sketch plan = *sketch;
    plan.witnesses.items = NULL;
    plan.witnesses.count = 0;
    return ld_sketch_doubt(work, ld_sketch_make(work, &plan), ld_doubt_new(work, origin, reason));
}

/* An array with a maximum has a branch for each place where a witness might be. */
enum {
    MAX_UNROLLED = 256
};

/* Spells out every key or item that the witnesses tell apart from the others. */
static const struct ld_sketch *spell_out(struct ld_workspace *work,
                                         const struct ld_sketch *sketch) {
    const struct ld_sketch *wider = sketch;
    for (size_t i = 0; i < sketch->witnesses.count; i++) {
        const struct ld_witness *witness = &sketch->witnesses.items[i];
        wider = sketch->type == LD_JSON_ARRAY ? ld_sketch_unroll(work, wider, witness->first)
                                              : ld_sketch_with_names(work, wider, witness->outside);
    }
    if (sketch->type == LD_JSON_OBJECT || sketch->max == LD_UNBOUNDED) {
        return wider;
    }
    return sketch->max <= MAX_UNROLLED
               ? ld_sketch_unroll(work, wider, sketch->max)
               : doubted(work, sketch, work->origin,
                         "it demands an item of some kind, which works with a maxItems of at most "
                         "256 or with none");
}

static const struct ld_sketch *check_placed(struct ld_workspace *work,
                                            const struct ld_sketch *sketch) {
    size_t count = sketch->witnesses.count;
    const char *reason =
        count > LD_MAX_WITNESSES ? "too many different items or keys are demanded of one value"
        : sketch->max != LD_UNBOUNDED
            ? "it demands a key that no properties name, which does not work with maxProperties"
        : sketch->unique != NULL
            ? "it demands an item of some kind, which does not work with uniqueItems"
            : NULL;
    return count == 0 || reason == NULL
               ? sketch
               : doubted(work, sketch, sketch->witnesses.items[0].origin, reason);
}

static bool is_unplaced(const struct ld_sketch *sketch) {
    const struct ld_witness *first = sketch->witnesses.items;
    return sketch->witnesses.count > 0 && !first->is_placed;
}

static void place(struct ld_workspace *work, const struct ld_sketch *sketch, struct ld_union *sum) {
    if (!is_unplaced(sketch)) {
        ld_union_add(work, sum, check_placed(work, sketch));
        return;
    }
    struct ld_union branches = {0};
    work->origin = sketch->witnesses.items[0].origin;
    (sketch->type == LD_JSON_ARRAY ? place_in_array : place_in_object)(work, sketch, &branches);
    struct ld_sketches all = ld_union_finish(work, &branches);
    ld_work_descend(work);
    for (size_t i = 0; i < all.count; i++) {
        place(work, all.items[i], sum);
    }
    work->depth--;
}

struct ld_sketches ld_witnesses_place(struct ld_workspace *work, struct ld_sketches sketches) {
    size_t plain = 0;
    while (plain < sketches.count && sketches.items[plain]->witnesses.count == 0) {
        plain++;
    }
    if (plain == sketches.count) {
        return sketches;
    }
    struct ld_union sum = {0};
    for (size_t i = 0; i < sketches.count; i++) {
        const struct ld_sketch *sketch = sketches.items[i];
        if (sketch->witnesses.count > 0) {
            work->origin = sketch->witnesses.items[0].origin;
            sketch = spell_out(work, sketch);
        }
        place(work, sketch, &sum);
    }
    return ld_union_finish(work, &sum);
}

void ld_witnesses_divide_classes(struct ld_workspace *work, struct ld_sketch *plan) {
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

struct ld_formula *ld_witnesses_value(struct ld_workspace *work, const struct ld_sketch *sketch,
                                      const struct ld_class *class, unsigned bits) {
    struct ld_formula *value = class != NULL ? class->value : sketch->rest;
    for (; bits != 0; bits &= bits - 1) {
        const struct ld_witness *witness = &sketch->witnesses.items[__builtin_ctz(bits)];
        if (class != NULL &&
            ld_term_is_empty(work->pool,
                             ld_term_and(work->pool, (ld_term) class->keys, witness->keys))) {
            return work->nothing;
        }
        value = ld_formula_and(work, value, witness->value);
    }
    return value;
}
