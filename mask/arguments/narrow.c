/* The schema is the machine's own, so it is changed in place. The JSON recogniser relies on no
 * shape being empty, and on there being keys and unique items enough, and each change keeps that
 * true or fails. */
#include "mask/arguments/narrow.h"

#include "base/bitset.h"
#include "mask/arguments/styles.h"
#include "mask/json/recogniser.h"
#include "mask/json/value.h"
#include "mask/memo.h"
#include "mask/structural/schema.h"

struct narrowing {
    struct ld_json_machine *machine;
    struct ld_pool *pool;
    struct ld_meter *meter;
    const struct ld_style *style;
    const char *other_keys;
    ld_term unended;                         /* the texts without the style's `value_end` */
    ld_term unexcluded;                      /* and those without an excluded string */
    LD_ARRAY(struct ld_schema_node *) nodes; /* all that have been reached */
    struct ld_table reached;                 /* nodes and shapes */
    struct ld_memo bare_nodes;               /* the copies of nodes, by their originals */
    uint32_t shape_count;
    bool has_fewer_constants;
    bool needs_distinct_items;
};

static ld_term without(struct ld_pool *pool, const struct ld_bytes *strings, size_t count) {
    if (count == 0) {
        return LD_TERM_ANYTHING;
    }
    ld_term from = ld_term_concat(pool, ld_term_literals(pool, strings, count), LD_TERM_ANYTHING);
    return ld_term_not(pool, ld_term_concat(pool, LD_TERM_ANYTHING, from));
}

static bool is_new(struct narrowing *work, const void *object) {
    uint64_t hash = ld_hash(&object, sizeof object);
    struct ld_probe probe = ld_table_probe(&work->reached, hash);
    while (ld_table_next(&work->reached, &probe)) {
        if (ld_probe_pointer(&probe) == object) {
            return false;
        }
    }
    return ld_meter_work(work->meter, 1) &&
           ld_meter_allocated(work->meter,
                              ld_table_insert(&work->reached, hash, (uintptr_t)object));
}

static void reach(struct narrowing *work, const struct ld_schema_node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] != NULL && is_new(work, nodes[i])) {
            ld_meter_allocated(work->meter,
                               LD_ARRAY_PUSH(&work->nodes, (struct ld_schema_node *)nodes[i]));
        }
    }
}

/* A pattern or a format is the schema's own word on a string, which exclusions do not overrule. */
static ld_term limit_of_exclusions(const struct narrowing *work, const struct ld_strings *strings) {
    return strings->term == LD_TERM_ANYTHING || strings->listed ? work->unexcluded
                                                                : LD_TERM_ANYTHING;
}

/* For strings that the style writes bare, and not in JSON's quotes. */
static ld_term limit_of_marker(const struct narrowing *work, const struct ld_strings *strings) {
    uint32_t ascii[4] = {0};
    ld_term_alphabet(work->pool, strings->term, ascii);
    return ld_bitset_has(ascii, (uint8_t)work->style->value_end[0]) ? work->unended
                                                                    : LD_TERM_ANYTHING;
}

static void narrow_strings(struct narrowing *work, struct ld_strings *strings, ld_term limit) {
    bool is_bounded = strings->min_length > 0 || strings->max_length != LD_UNBOUNDED;
    ld_term former = strings->term;
    if (limit == LD_TERM_ANYTHING) {
        return;
    }
    ld_term term = ld_term_and(work->pool, former, limit);
    if (former != LD_TERM_ANYTHING) {
        term = ld_term_determinise(work->pool, term, is_bounded);
        work->has_fewer_constants |= ld_term_count(work->pool, term, LD_ENDLESS) <
                                     ld_term_count(work->pool, former, LD_ENDLESS);
    }
    bool has_some = (former == LD_TERM_ANYTHING && !is_bounded) ||
                    ld_term_has_length(work->pool, term, strings->min_length, strings->max_length);
    strings->term = has_some ? term : LD_TERM_EMPTY;
}

/* False, having changed nothing, if an object could then run out of keys sooner than before. */
static bool try_keys(struct narrowing *work, ld_term *keys, ld_term limit) {
    ld_term term = ld_term_and(work->pool, *keys, limit);
    if (term != *keys && *keys != LD_TERM_ANYTHING) {
        term = ld_term_determinise(work->pool, term, false);
        if (ld_term_count(work->pool, term, LD_ENDLESS) !=
            ld_term_count(work->pool, *keys, LD_ENDLESS)) {
            return false;
        }
    }
    *keys = term;
    return true;
}

/* Keys that a pattern names need not be the style's usual ones, but must still show their end. */
static void spell_other_keys(struct narrowing *work, struct ld_key_class *classes, size_t count) {
    const struct ld_style *style = work->style;
    ld_term usual = LD_TERM_EMPTY;
    struct ld_error error;
    if (count > 0 && !ld_regex_parse(work->pool, ld_bytes_of(work->other_keys), LD_REGEX_WHOLE,
                                     &usual, &error)) {
        return; /* only the meter can have failed */
    }
    struct ld_bytes end = {(const uint8_t *)style->key_ends, 1};
    for (size_t i = 0; i < count; i++) {
        if (!(classes[i].keys == work->unexcluded && try_keys(work, &classes[i].keys, usual)) &&
            style->escaped[0] == '\0' &&
            !try_keys(work, &classes[i].keys, without(work->pool, &end, 1))) {
            (void)LD_METER_FAIL(work->meter, LD_UNSUPPORTED,
                                "the schema allows keys with %s, which ends a key in the style %s",
                                ld_quote(end).text, style->name);
        }
    }
}

static void narrow_objects(struct narrowing *work, struct ld_objects *objects) {
    struct ld_property *properties = (struct ld_property *)objects->properties;
    struct ld_key_class *classes = (struct ld_key_class *)objects->classes;
    for (uint32_t i = 0; i < objects->property_count; i++) {
        if (work->unexcluded != LD_TERM_ANYTHING &&
            !ld_term_matches(work->pool, work->unexcluded, properties[i].name)) {
            if (properties[i].required || objects->min_count > 0) {
                (void)LD_METER_FAIL(work->meter, LD_INVALID_ARGUMENT,
                                    "the schema needs the key %s, which holds an excluded string",
                                    ld_quote(properties[i].name).text);
            }
            properties[i].value = NULL;
            properties[i].alias_of = NULL;
        }
        reach(work, &properties[i].value, 1);
    }
    for (uint32_t i = 0; i < objects->class_count; i++) {
        if (!try_keys(work, &classes[i].keys, work->unexcluded)) {
            (void)LD_METER_FAIL(work->meter, LD_UNSUPPORTED,
                                "the schema lists keys that hold an excluded string");
        }
        reach(work, classes[i].values, (size_t)1 << objects->witness_count);
    }
    if (work->style->nests) {
        spell_other_keys(work, classes, objects->class_count);
    }
}

static void narrow_shape(struct narrowing *work, struct ld_shape *shape) {
    work->shape_count = shape->id < work->shape_count ? work->shape_count : shape->id + 1;
    if (shape->type == LD_JSON_STRING) {
        ld_term limit = limit_of_exclusions(work, &shape->strings);
        if (work->style->nests) {
            limit = ld_term_and(work->pool, limit, limit_of_marker(work, &shape->strings));
        }
        narrow_strings(work, &shape->strings, limit);
    } else if (shape->type == LD_JSON_OBJECT) {
        narrow_objects(work, &shape->objects);
    } else if (shape->type == LD_JSON_ARRAY) {
        work->needs_distinct_items |=
            (shape->arrays.unique || shape->arrays.is_compared) && shape->arrays.min_count > 1;
        reach(work, shape->arrays.prefix, shape->arrays.prefix_count);
        reach(work, shape->arrays.rest, (size_t)1 << shape->arrays.witness_count);
    }
}

static bool is_left(const struct ld_shape *shape) {
    return shape->type != LD_JSON_STRING || shape->strings.term != LD_TERM_EMPTY;
}

static void fail_for_strings(struct narrowing *work) {
    (void)LD_METER_FAIL(work->meter, LD_INVALID_ARGUMENT,
                        "the schema needs a string that holds an excluded string, or the marker "
                        "that ends a value in its style");
}

static void narrow_node(struct narrowing *work, struct ld_schema_node *node) {
    struct ld_shape **shapes = (struct ld_shape **)node->shapes;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->shape_count; i++) {
        if (is_new(work, shapes[i])) {
            narrow_shape(work, shapes[i]);
        }
        if (is_left(shapes[i])) {
            shapes[kept++] = shapes[i];
        }
    }
    node->shape_count = kept;
    if (kept == 0 || (work->has_fewer_constants && work->needs_distinct_items)) {
        fail_for_strings(work);
    }
}

/* ---- Styles with JSON inside their parameters ----
 *
 * Only the root's own keys and strings are bare there. Its nodes and shapes may also stand deeper,
 * where JSON can spell anything, so it gets copies of them. */

/* NULL once the meter has failed. */
static void *copy_of(struct narrowing *work, const void *items, size_t size) {
    void *copy = ld_json_allocate(work->machine, size);
    return copy == NULL ? NULL : memcpy(copy, items, size);
}

static struct ld_shape *own_shape(struct narrowing *work, const struct ld_shape *shape) {
    struct ld_shape *own = copy_of(work, shape, sizeof *shape);
    if (own != NULL) {
        own->id = work->shape_count++;
    }
    return own;
}

/* Returns the shape or a narrower copy; or NULL once the meter has failed. */
typedef const struct ld_shape *shape_narrower(struct narrowing *work, const struct ld_shape *shape);

static const struct ld_schema_node *
with_own_shapes(struct narrowing *work, const struct ld_schema_node *node, shape_narrower *narrow) {
    struct ld_schema_node *copy = ld_json_allocate(work->machine, sizeof *copy);
    const struct ld_shape **shapes =
        ld_json_allocate(work->machine, node->shape_count * sizeof *shapes);
    if (!ld_meter_ok(work->meter)) {
        return NULL;
    }
    *copy = (struct ld_schema_node){node->id, .shapes = shapes};
    for (uint32_t i = 0; i < node->shape_count; i++) {
        const struct ld_shape *shape = narrow(work, node->shapes[i]);
        if (shape != NULL && is_left(shape)) {
            shapes[copy->shape_count++] = shape;
        }
    }
    if (copy->shape_count == 0) {
        fail_for_strings(work);
    }
    return copy;
}

static const struct ld_shape *as_bare_value(struct narrowing *work, const struct ld_shape *shape) {
    if (shape->type != LD_JSON_STRING) {
        return shape;
    }
    struct ld_shape *own = own_shape(work, shape);
    if (own != NULL) {
        narrow_strings(work, &own->strings, limit_of_marker(work, &own->strings));
    }
    return own;
}

static const struct ld_schema_node *bare_node(struct narrowing *work,
                                              const struct ld_schema_node *node) {
    const struct ld_schema_node *bare =
        node == NULL ? NULL : ld_memo_find_memory(&work->bare_nodes, node, 0);
    if (node != NULL && bare == NULL) {
        bare = with_own_shapes(work, node, as_bare_value);
        ld_memo_put(&work->bare_nodes, node, 0, (uintptr_t)bare);
    }
    return bare;
}

static const struct ld_property *bare_properties(struct narrowing *work,
                                                 const struct ld_objects *objects) {
    size_t count = objects->property_count;
    struct ld_property *own =
        count == 0 ? NULL : copy_of(work, objects->properties, count * sizeof *own);
    for (size_t i = 0; own != NULL && i < count; i++) {
        own[i].value = bare_node(work, own[i].value);
        if (own[i].alias_of != NULL) {
            own[i].alias_of = &own[own[i].alias_of - objects->properties];
        }
    }
    return own;
}

static const struct ld_key_class *bare_classes(struct narrowing *work,
                                               const struct ld_objects *objects) {
    size_t count = objects->class_count;
    size_t value_count = (size_t)1 << objects->witness_count;
    struct ld_key_class *own =
        count == 0 ? NULL : copy_of(work, objects->classes, count * sizeof *own);
    if (own == NULL) {
        return NULL;
    }
    spell_other_keys(work, own, count);
    for (size_t i = 0; i < count; i++) {
        const struct ld_schema_node **values =
            ld_json_allocate(work->machine, value_count * sizeof *values);
        for (size_t j = 0; values != NULL && j < value_count; j++) {
            values[j] = bare_node(work, own[i].values[j]);
        }
        own[i].values = values;
    }
    return own;
}

static const struct ld_shape *as_parameters(struct narrowing *work, const struct ld_shape *shape) {
    if (shape->type != LD_JSON_OBJECT) {
        return shape;
    }
    struct ld_shape *own = own_shape(work, shape);
    if (own != NULL) {
        own->objects.properties = bare_properties(work, &shape->objects);
        own->objects.classes = bare_classes(work, &shape->objects);
    }
    return own;
}

/* ---- The whole ---- */

static bool narrow_schema(struct ld_json_machine *machine, const struct ld_style *style,
                          const struct ld_language *language) {
    struct narrowing work = {machine, machine->pool, ld_json_meter(machine), .style = style};
    work.bare_nodes.meter = work.meter;
    struct ld_slot root = *(struct ld_slot *)ld_json_record(machine, machine->recogniser.start);
    struct ld_bytes end = ld_bytes_of(style->value_end == NULL ? "" : style->value_end);
    work.other_keys = language->is_xgrammar ? style->xgrammar_keys : style->other_keys;
    work.unended = without(work.pool, &end, end.size > 0);
    work.unexcluded = without(work.pool, language->strings, language->string_count);
    reach(&work, &root.node, 1);
    for (size_t i = 0; i < work.nodes.count && ld_meter_ok(work.meter); i++) {
        narrow_node(&work, work.nodes.items[i]);
    }
    if (style->value_end != NULL && !style->nests) {
        root.node = with_own_shapes(&work, root.node, as_parameters);
        machine->plans = ld_json_allocate(machine, work.shape_count * sizeof *machine->plans);
    }
    if (ld_meter_ok(work.meter)) {
        machine->recogniser.start = ld_slot_state(machine, LD_PHASE_VALUE, root);
    }
    free(work.nodes.items);
    ld_table_free(&work.reached);
    ld_memo_free(&work.bare_nodes);
    return ld_meter_ok(work.meter);
}

struct ld_json_machine *ld_narrowed_json_new(const struct ld_language *language,
                                             struct ld_meter *meter) {
    struct ld_bytes text = language->text;
    ld_buffer standard = {0};
    if (language->is_xgrammar) {
        standard = ld_standard_schema(text, meter);
        text = (struct ld_bytes){standard.items, standard.count};
    }
    struct ld_json_style json_style = language->json_style;
    json_style.bare_integers = language->is_xgrammar;
    struct ld_json_machine *json =
        ld_meter_ok(meter) ? ld_json_machine_new(text, json_style, meter) : NULL;
    free(standard.items);
    const struct ld_style *style = ld_style_of(language->json_style.arguments);
    if (json != NULL && (style->value_end != NULL || language->string_count > 0) &&
        !narrow_schema(json, style, language)) {
        ld_recogniser_free(&json->recogniser);
        return NULL;
    }
    return json;
}
