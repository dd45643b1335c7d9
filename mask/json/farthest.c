/* A bound on the bytes of the ending from any state that one more token can reach. An ending closes
 * each open value, so the bound is that of the costliest path down the schema. A schema that refers
 * to itself adds the cost of its costliest cycle for each level that the text has, or may open.
 *
 * There is no bound where what has been written can make later values longer, as under uniqueItems
 * with a minimum count. */
#include "mask/json/branches.h"
#include "mask/json/guide.h"
#include "mask/json/name.h"
#include "mask/json/number.h"
#include "mask/json/sizes.h"
#include "mask/json/value.h"
#include "mask/regex/distance.h"

enum {
    DEEPEST = 200,
    LONGEST_SPELLING = sizeof "\\u0000" - 1, /* that an ending gives a character */
    LONGEST_UNFINISHED = 2 * LONGEST_SPELLING,
    TO_DIFFER = 4,    /* characters that make any text a new name */
    TO_END_NUMBER = 8 /* a sign, a digit and an exponent */
};

/* In bytes, up to the value's end. */
struct bound {
    uint32_t fresh; /* from before it */
    uint32_t worst; /* from anywhere inside it too */
};

struct survey {
    struct ld_sizes sizes;
    struct ld_notes bounds;
    LD_ARRAY(const struct ld_schema_node *) recurring;
    unsigned depth;
};

#define UNDER_WAY UINT64_MAX

static const struct bound unbounded = {LD_FAR, LD_FAR};

static uint32_t greater(uint64_t a, uint64_t b) {
    return ld_distance_of(a > b ? a : b);
}

static struct bound bound_of_node(struct survey *survey, const struct ld_schema_node *node);

static struct bound bound_of_strings(struct ld_pool *pool, const struct ld_strings *strings) {
    uint32_t ascii[4] = {0};
    bool is_plain = strings->term == LD_TERM_ANYTHING ||
                    (!ld_term_alphabet(pool, strings->term, ascii) && ascii[0] == 0 &&
                     !ld_bitset_has(ascii, '"') && !ld_bitset_has(ascii, '\\'));
    uint64_t width = is_plain ? 1 : LONGEST_SPELLING;
    uint32_t worst = ld_term_farthest(pool, strings->term, strings->min_length);
    return worst == LD_FAR
               ? unbounded
               : (struct bound){ld_distance_of(2 + width * ld_term_distance(pool, strings->term,
                                                                            strings->min_length)),
                                ld_distance_of(2 + width * worst)};
}

static uint32_t digits_of(struct ld_bound bound) {
    return bound.value.count + (uint32_t)abs(bound.value.exponent);
}

static uint32_t places_of(struct ld_bound bound) {
    return bound.value.exponent < 0 ? (uint32_t)-bound.value.exponent : 0;
}

/* A step can call for more digits, as can a bound that keeps the numbers from zero. So can one that
 * keeps them near it: under a maximum of 1e-30, "0.0" can only go on in zeros. */
static struct bound bound_of_numbers(struct survey *survey, const struct ld_shape *shape) {
    const struct ld_numbers *numbers = &shape->numbers;
    uint32_t fresh =
        ld_number_way(survey->sizes, ld_number_start(survey->sizes.machine, shape)).distance;
    uint64_t worst = (uint64_t)fresh + TO_END_NUMBER + numbers->avoided_count;
    if (numbers->low.kind != LD_BOUND_NONE) {
        worst += numbers->low.value.negative ? places_of(numbers->low) : digits_of(numbers->low);
    }
    if (numbers->high.kind != LD_BOUND_NONE) {
        worst += numbers->high.value.negative ? digits_of(numbers->high) : places_of(numbers->high);
    }
    for (uint64_t factor = numbers->step.factor; factor > 1; factor /= 10) {
        worst++;
    }
    return (struct bound){fresh, ld_distance_of(worst + (uint32_t)abs(numbers->step.exponent))};
}

/* Whether the strings are so few, or so many, that the bound also holds for finding a new one. */
static bool bounds_new_names(struct ld_pool *pool, ld_term term) {
    return term == LD_TERM_ANYTHING || ld_term_is_within(pool, term, LD_FAR);
}

static struct bound bound_of_objects(struct survey *survey, const struct ld_objects *objects) {
    struct ld_pool *pool = survey->sizes.machine->pool;
    uint64_t fresh = 2;
    uint32_t member = 0;
    uint32_t required = 0;
    for (uint32_t i = 0; i < objects->property_count; i++) {
        const struct ld_property *property = &objects->properties[i];
        struct bound value = bound_of_node(survey, property->value);
        uint64_t key = sizeof ",\"\":" - 1 + (uint64_t)ld_size_of_name(property->name);
        required += property->required;
        fresh += property->required ? key + value.fresh : 0;
        member = greater(member, key + value.worst);
    }
    for (uint32_t i = 0; i < objects->class_count; i++) {
        struct ld_strings keys = {objects->classes[i].keys, .max_length = LD_UNBOUNDED};
        uint64_t key =
            bounds_new_names(pool, keys.term) ? bound_of_strings(pool, &keys).worst : LD_FAR;
        member = greater(member, 2 + TO_DIFFER + key +
                                     bound_of_node(survey, objects->classes[i].values[0]).worst);
    }
    return objects->witness_count > 0 || objects->min_count > required
               ? unbounded
               : (struct bound){ld_distance_of(fresh), ld_distance_of(fresh + member)};
}

static bool bounds_new_items(struct ld_pool *pool, const struct ld_arrays *arrays) {
    bool bounds = arrays->min_count <= 1 && arrays->numerals == LD_TERM_EMPTY;
    for (uint32_t i = 0; bounds && i < arrays->rest[0]->shape_count; i++) {
        const struct ld_shape *shape = arrays->rest[0]->shapes[i];
        bounds = shape->type != LD_JSON_STRING || bounds_new_names(pool, shape->strings.term);
    }
    return bounds;
}

static struct bound bound_of_arrays(struct survey *survey, const struct ld_arrays *arrays) {
    if (arrays->witness_count > 0 || (arrays->unique && arrays->rest[0] != NULL &&
                                      !bounds_new_items(survey->sizes.machine->pool, arrays))) {
        return unbounded;
    }
    struct bound rest = bound_of_node(survey, arrays->rest[0]);
    uint64_t fresh = 2;
    uint32_t item = rest.worst + (arrays->unique ? TO_DIFFER : 0);
    for (uint32_t i = 0; i < arrays->prefix_count; i++) {
        struct bound own = bound_of_node(survey, arrays->prefix[i]);
        fresh += i < arrays->min_count ? 1 + own.fresh : 0;
        item = greater(item, own.worst);
    }
    if (arrays->min_count > arrays->prefix_count) {
        fresh += (uint64_t)(arrays->min_count - arrays->prefix_count) * (1 + rest.fresh);
    }
    return (struct bound){ld_distance_of(fresh), ld_distance_of(fresh + item)};
}

static struct bound bound_of_shape(struct survey *survey, const struct ld_shape *shape) {
    switch (shape->type) {
    case LD_JSON_NUMBER:
        return bound_of_numbers(survey, shape);
    case LD_JSON_STRING:
        return bound_of_strings(survey->sizes.machine->pool, &shape->strings);
    case LD_JSON_ARRAY:
        return bound_of_arrays(survey, &shape->arrays);
    case LD_JSON_OBJECT:
        return bound_of_objects(survey, &shape->objects);
    default:
        return (struct bound){sizeof "false" - 1, sizeof "false" - 1};
    }
}

static struct bound bound_of_node(struct survey *survey, const struct ld_schema_node *node) {
    struct ld_meter *meter = survey->bounds.meter;
    uint64_t known = 0;
    if (node != NULL && !ld_notes_find(&survey->bounds, node, 0, &known)) {
        if (survey->depth == DEEPEST || !ld_meter_work(meter, node->shape_count)) {
            return unbounded;
        }
        ld_notes_put(&survey->bounds, node, 0, UNDER_WAY);
        survey->depth++;
        struct bound all = {0};
        for (uint32_t i = 0; i < node->shape_count && all.worst < LD_FAR; i++) {
            struct bound own = bound_of_shape(survey, node->shapes[i]);
            all = (struct bound){greater(all.fresh, own.fresh), greater(all.worst, own.worst)};
        }
        survey->depth--;
        known = ld_notes_put(&survey->bounds, node, 0, (uint64_t)all.worst << 32 | all.fresh);
    }
    if (known != UNDER_WAY) {
        return (struct bound){(uint32_t)known, (uint32_t)(known >> 32)};
    }
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&survey->recurring, node));
    uint32_t size =
        ld_distance_of((uint64_t)ld_size_of_node(survey->sizes, node) * LONGEST_SPELLING);
    return (struct bound){size, size};
}

/* The bound of the root, under that of the costliest node that recurs. */
static uint64_t survey_schema(struct ld_json_machine *machine, struct ld_notes *notes) {
    struct survey survey = {{machine, .notes = notes}, .bounds.meter = notes->meter};
    const struct ld_slot *root = ld_json_record(machine, machine->recogniser.start);
    uint32_t whole = bound_of_node(&survey, root->node).worst;
    uint64_t cycle = 0;
    for (size_t i = 0; i < survey.recurring.count && ld_meter_ok(notes->meter); i++) {
        cycle = greater(cycle, bound_of_node(&survey, survey.recurring.items[i]).worst);
    }
    ld_notes_free(&survey.bounds);
    free(survey.recurring.items);
    return cycle << 32 | whole;
}

static uint32_t depth_of(const struct ld_json_machine *machine, ld_state state) {
    while (ld_json_phase(state) > LD_PHASE_ITEM_DONE) {
        enum ld_json_phase phase = ld_json_phase(state);
        if (phase == LD_PHASE_NAME || phase == LD_PHASE_NUMERAL) {
            const struct ld_name_cursor *cursor = ld_json_record(machine, state);
            return cursor->rules->frame->depth;
        }
        state = phase == LD_PHASE_UNION     ? ld_branches_of(machine, &state).states[0]
                : phase == LD_PHASE_PARTIAL ? ld_spelling_whole(machine, state)
                                            : ld_json_extra(state);
    }
    return ld_json_phase(state) <= LD_PHASE_END ? 0
                                                : *(const uint32_t *)ld_json_record(machine, state);
}

uint32_t ld_json_farthest(struct ld_json_machine *machine, ld_state state, uint32_t brackets,
                          struct ld_notes *notes) {
    uint64_t known;
    if (!ld_notes_find(notes, &machine->style, 0, &known)) {
        known = ld_notes_put(notes, &machine->style, 0, survey_schema(machine, notes));
    }
    uint64_t levels = (uint64_t)depth_of(machine, state) + brackets;
    return ld_distance_of((uint32_t)known + levels * (known >> 32) + LONGEST_UNFINISHED);
}
