#include "tests/mask/schema/compiled.h"

#include <stdlib.h>

void compiled_init(struct compiled *compiled) {
    *compiled = (struct compiled){.meter = {.job = "compiling the schema",
                                            .work_limit = COMPILED_WORK_LIMIT,
                                            .memory_limit = 256 << 20}};
    compiled->pool = ld_pool_new(&compiled->meter);
    if (compiled->pool == NULL) {
        abort();
    }
}

bool compiled_compile(struct compiled *compiled, struct ld_bytes text) {
    compiled->schema = ld_schema_compile(text, (struct ld_schema_options){0}, compiled->pool,
                                         &compiled->arena, &compiled->meter);
    return compiled->schema != NULL;
}

void compiled_free(struct compiled *compiled) {
    ld_pool_free(compiled->pool);
    ld_arena_free(&compiled->arena);
}

static struct ld_decimal decimal_of(const struct ld_json *number, struct ld_arena *arena) {
    uint8_t *digits = LD_ARENA_NEW(arena, uint8_t, number->count);
    struct ld_decimal decimal;
    if (digits == NULL || !ld_decimal_parse(ld_json_text(number), digits, &decimal)) {
        abort();
    }
    return decimal;
}

static bool has_member(const struct ld_json *object, const struct ld_json_member *wanted,
                       struct ld_arena *arena) {
    for (uint32_t i = 0; i < object->count; i++) {
        if (ld_bytes_equal(object->members[i].key, wanted->key)) {
            return values_are_equal(&object->members[i].value, &wanted->value, arena);
        }
    }
    return false;
}

bool values_are_equal(const struct ld_json *a, const struct ld_json *b, struct ld_arena *arena) {
    if (a->type != b->type || a->type < LD_JSON_NUMBER) {
        return a->type == b->type;
    }
    if (a->type == LD_JSON_NUMBER) {
        return ld_decimal_compare(decimal_of(a, arena), decimal_of(b, arena)) == 0;
    }
    if (a->type == LD_JSON_STRING) {
        return ld_bytes_equal(ld_json_text(a), ld_json_text(b));
    }
    bool equal = a->count == b->count;
    for (uint32_t i = 0; equal && i < a->count; i++) {
        equal = a->type == LD_JSON_ARRAY ? values_are_equal(&a->items[i], &b->items[i], arena)
                                         : has_member(b, &a->members[i], arena);
    }
    return equal;
}

static bool node_accepts(struct compiled *compiled, const struct ld_schema_node *node,
                         const struct ld_json *value);

static bool strings_accept(struct compiled *compiled, const struct ld_strings *strings,
                           struct ld_bytes text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        length += (text.data[i] & 0xC0) != 0x80;
    }
    return length >= strings->min_length && length <= strings->max_length &&
           ld_term_matches(compiled->pool, strings->term, text);
}

/* False when the value may not stand there at all. Adds the witnesses that it meets to `met`. */
static bool meet(struct compiled *compiled, const struct ld_schema_node *const *nodes,
                 uint32_t witness_count, const struct ld_json *value, unsigned *met) {
    unsigned own = 0;
    for (unsigned bit = 1; bit < 1U << witness_count; bit *= 2) {
        own |= node_accepts(compiled, nodes[bit], value) ? bit : 0;
    }
    *met |= own;
    return node_accepts(compiled, nodes[0], value) &&
           (own == 0 || node_accepts(compiled, nodes[own], value));
}

static bool arrays_accept(struct compiled *compiled, const struct ld_arrays *arrays,
                          const struct ld_json *array) {
    bool fits = array->count >= arrays->min_count && array->count <= arrays->max_count;
    unsigned met = 0;
    for (uint32_t i = 0; fits && i < array->count; i++) {
        const struct ld_json *item = &array->items[i];
        fits = i < arrays->prefix_count
                   ? node_accepts(compiled, arrays->prefix[i], item)
                   : meet(compiled, arrays->rest, arrays->witness_count, item, &met);
        for (uint32_t j = 0; fits && (arrays->unique || arrays->is_compared) && j < i; j++) {
            fits = !values_are_equal(item, &array->items[j], &compiled->arena);
        }
    }
    return fits && met + 1 == 1U << arrays->witness_count;
}

static bool member_fits(struct compiled *compiled, const struct ld_objects *objects,
                        const struct ld_json_member *member, uint32_t *required, unsigned *met) {
    for (uint32_t i = 0; i < objects->property_count; i++) {
        const struct ld_property *property = &objects->properties[i];
        if (ld_bytes_equal(property->name, member->key)) {
            *required += property->required;
            return node_accepts(compiled, property->value, &member->value);
        }
    }
    for (uint32_t i = 0; i < objects->class_count; i++) {
        const struct ld_key_class *class = &objects->classes[i];
        if (ld_term_matches(compiled->pool, class->keys, member->key)) {
            return meet(compiled, class->values, objects->witness_count, &member->value, met);
        }
    }
    return false;
}

static bool objects_accept(struct compiled *compiled, const struct ld_objects *objects,
                           const struct ld_json *object) {
    bool fits = object->count >= objects->min_count && object->count <= objects->max_count;
    uint32_t required = 0;
    unsigned met = 0;
    for (uint32_t i = 0; fits && i < object->count; i++) {
        fits = member_fits(compiled, objects, &object->members[i], &required, &met);
    }
    for (uint32_t i = 0; i < objects->property_count; i++) {
        required -= objects->properties[i].required;
    }
    return fits && required == 0 && met + 1 == 1U << objects->witness_count;
}

static bool shape_accepts(struct compiled *compiled, const struct ld_shape *shape,
                          const struct ld_json *value) {
    switch (shape->type) {
    case LD_JSON_NUMBER:
        return ld_numbers_contain(&shape->numbers, decimal_of(value, &compiled->arena));
    case LD_JSON_STRING:
        return strings_accept(compiled, &shape->strings, ld_json_text(value));
    case LD_JSON_ARRAY:
        return arrays_accept(compiled, &shape->arrays, value);
    case LD_JSON_OBJECT:
        return objects_accept(compiled, &shape->objects, value);
    default:
        return true;
    }
}

static bool node_accepts(struct compiled *compiled, const struct ld_schema_node *node,
                         const struct ld_json *value) {
    for (uint32_t i = 0; node != NULL && i < node->shape_count; i++) {
        if (node->shapes[i]->type == value->type &&
            shape_accepts(compiled, node->shapes[i], value)) {
            return true;
        }
    }
    return false;
}

bool compiled_accepts(struct compiled *compiled, const struct ld_json *value) {
    compiled->meter.work = 0;
    return node_accepts(compiled, compiled->schema->root, value);
}
