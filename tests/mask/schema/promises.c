/* Checks what shape.h promises, which is what keeps a mask free of dead ends. */
#include "tests/mask/schema/compiled.h"

#include <stdlib.h>

struct audit {
    struct ld_pool *pool;
    const struct ld_schema_node **nodes; /* in the order in which they were found */
    uint32_t count;
    bool *is_found;
    bool *has_value; /* of each shape: that a finite value is known to fit it */
    const char *broken;
};

static void expect(struct audit *audit, bool kept, const char *promise) {
    audit->broken = audit->broken == NULL && !kept ? promise : audit->broken;
}

/* Also notes the node, to be looked at in its turn. */
static bool has_value(struct audit *audit, const struct ld_schema_node *node) {
    if (node != NULL && !audit->is_found[node->id]) {
        audit->is_found[node->id] = true;
        audit->nodes[audit->count++] = node;
    }
    for (uint32_t i = 0; node != NULL && i < node->shape_count; i++) {
        if (audit->has_value[node->shapes[i]->id]) {
            return true;
        }
    }
    return false;
}

/* The bits of the witnesses that can be met, and the bit above them if anything can stand there. */
static unsigned meetable(struct audit *audit, const struct ld_schema_node *const *nodes,
                         uint32_t count) {
    unsigned bits = 0;
    for (unsigned set = 0; set < 1U << count; set++) {
        bits |= has_value(audit, nodes[set]) ? set | 1U << count : 0;
    }
    return bits;
}

static uint64_t count_values(struct audit *audit, const struct ld_arrays *arrays) {
    const struct ld_schema_node *node = arrays->rest[0];
    uint64_t cap = arrays->min_count;
    uint64_t count = ld_term_count(audit->pool, arrays->numerals, cap);
    ld_term strings = LD_TERM_EMPTY;
    for (uint32_t i = 0; node != NULL && i < node->shape_count; i++) {
        const struct ld_shape *shape = node->shapes[i];
        if (shape->type == LD_JSON_NUMBER && arrays->numerals != LD_TERM_EMPTY) {
            continue;
        }
        expect(audit, shape->type < LD_JSON_ARRAY, "unique items are scalars");
        expect(audit, shape->type != LD_JSON_NUMBER || ld_numbers_are_point(&shape->numbers),
               "unique numbers without numerals are points");
        if (shape->type == LD_JSON_STRING) {
            ld_term lengths = ld_term_repeat(audit->pool, LD_TERM_ANY_CHARACTER,
                                             shape->strings.min_length, shape->strings.max_length);
            strings = ld_term_or(audit->pool, strings,
                                 ld_term_and(audit->pool, shape->strings.term, lengths));
        }
        count += shape->type != LD_JSON_STRING;
    }
    return count + ld_term_count(audit->pool, strings, cap);
}

static bool arrays_have_value(struct audit *audit, const struct ld_arrays *arrays) {
    expect(audit, arrays->min_count <= arrays->max_count, "the counts are in order");
    expect(audit, arrays->prefix_count <= arrays->max_count, "the prefix fits");
    expect(audit, (arrays->rest[0] == NULL) == (arrays->max_count == arrays->prefix_count),
           "there is a rest just when it may be reached");
    expect(audit, arrays->witness_count == 0 || arrays->max_count == LD_UNBOUNDED,
           "an array with witnesses has no maximum");
    if (arrays->unique) {
        expect(audit, arrays->prefix_count + arrays->witness_count == 0, "a unique array is plain");
        expect(audit, count_values(audit, arrays) >= arrays->min_count,
               "there are values enough to be unique");
    }
    unsigned rest = meetable(audit, arrays->rest, arrays->witness_count);
    bool needs_rest = arrays->min_count > arrays->prefix_count || arrays->witness_count > 0;
    bool fits = !needs_rest || rest + 1 == 2U << arrays->witness_count;
    for (uint32_t i = 0; i < arrays->prefix_count; i++) {
        expect(audit, arrays->prefix[i] != NULL, "each item of the prefix has a node");
        fits &= has_value(audit, arrays->prefix[i]) || (i >= arrays->min_count && !needs_rest);
    }
    return fits;
}

static uint64_t count_keys(struct audit *audit, const struct ld_objects *objects, ld_term keys) {
    uint64_t cap = (uint64_t)objects->min_count + objects->property_count + 1;
    uint64_t count = ld_term_count(audit->pool, keys, cap);
    for (uint32_t i = 0; i < objects->property_count; i++) {
        count -= ld_term_matches(audit->pool, keys, objects->properties[i].name);
    }
    expect(audit, count > 0, "a class has a key of its own");
    return count;
}

static bool objects_have_value(struct audit *audit, const struct ld_objects *objects) {
    uint64_t keys = 0;
    uint32_t required = 0;
    bool fits = true;
    for (uint32_t i = 0; i < objects->property_count; i++) {
        bool is_possible = has_value(audit, objects->properties[i].value);
        keys += is_possible;
        required += objects->properties[i].required;
        fits &= is_possible || !objects->properties[i].required;
    }
    unsigned met = 1U << objects->witness_count;
    for (uint32_t i = 0; i < objects->class_count; i++) {
        const struct ld_key_class *class = &objects->classes[i];
        expect(audit, class->values[0] != NULL, "a class has values");
        unsigned bits = meetable(audit, class->values, objects->witness_count);
        keys += bits != 0 ? count_keys(audit, objects, class->keys) : 0;
        met |= objects->witness_count > 0 &&
                       ld_term_count(audit->pool, class->keys, LD_ENDLESS) == LD_ENDLESS
                   ? bits
                   : 0;
        for (uint32_t j = 0; j < i; j++) {
            ld_term shared = ld_term_and(audit->pool, class->keys, objects->classes[j].keys);
            expect(audit, ld_term_is_empty(audit->pool, shared), "no key is in two classes");
        }
    }
    expect(audit, required <= objects->max_count && objects->min_count <= objects->max_count,
           "the keys fit in the maximum");
    expect(audit, objects->witness_count == 0 || objects->max_count == LD_UNBOUNDED,
           "an object with witnesses has no maximum");
    return fits && keys >= objects->min_count && met + 1 == 2U << objects->witness_count;
}

static bool shape_has_value(struct audit *audit, const struct ld_shape *shape) {
    const struct ld_bound none = {.kind = LD_BOUND_NONE};
    switch (shape->type) {
    case LD_JSON_NUMBER:
        return ld_numbers_are_in_scale(&shape->numbers) &&
               ld_numbers_meet(&shape->numbers, none, none);
    case LD_JSON_STRING:
        return ld_term_has_length(audit->pool, shape->strings.term, shape->strings.min_length,
                                  shape->strings.max_length);
    case LD_JSON_ARRAY:
        return arrays_have_value(audit, &shape->arrays);
    case LD_JSON_OBJECT:
        return objects_have_value(audit, &shape->objects);
    default:
        return true;
    }
}

/* Returns how many shapes were newly found to have a value. */
static uint32_t sweep(struct audit *audit) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < audit->count; i++) {
        const struct ld_schema_node *node = audit->nodes[i];
        expect(audit, node->shape_count > 0, "a node has a shape");
        for (uint32_t j = 0; j < node->shape_count; j++) {
            const struct ld_shape *shape = node->shapes[j];
            if (!audit->has_value[shape->id] && shape_has_value(audit, shape)) {
                audit->has_value[shape->id] = true;
                found++;
            }
        }
    }
    return found;
}

const char *compiled_broken_promise(struct compiled *compiled) {
    const struct ld_schema *schema = compiled->schema;
    struct ld_arena *arena = &compiled->arena;
    struct audit audit = {
        .pool = compiled->pool,
        .nodes = LD_ARENA_NEW(arena, const struct ld_schema_node *, schema->node_count),
        .is_found = LD_ARENA_NEW(arena, bool, schema->node_count),
        .has_value = LD_ARENA_NEW(arena, bool, schema->shape_count)};
    if (audit.nodes == NULL || audit.is_found == NULL || audit.has_value == NULL) {
        abort();
    }
    compiled->meter.work = 0;
    has_value(&audit, schema->root);
    uint32_t total = 0;
    for (uint32_t found = 1; found > 0; total += found) {
        found = sweep(&audit);
    }
    expect(&audit, total == schema->shape_count, "some finite value fits each shape");
    return audit.broken;
}
