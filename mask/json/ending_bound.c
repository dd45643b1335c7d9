/* A bound on the bytes of the ending from any state that one more token can reach. An ending closes
 * each open value, so the bound is that of the costliest path down the schema. A schema that refers
 * to itself adds the cost of its costliest cycle for each level that the text has, or may open.
 *
 * Keys and unique strings may not repeat, so the nearest match of a pattern may be taken. Say that
 * some match is always within F characters, and that N names are taken. Along the shortest way to a
 * free name, stop at every (F + 1)th character: the nearest matches from those stops all differ in
 * length, so one of the first N + 1 is free. Under ^a+$, with "a" and "aa" taken, that gives 6. */
#include "mask/json/branches.h"
#include "mask/json/guide.h"
#include "mask/json/name.h"
#include "mask/json/number.h"
#include "mask/json/sizes.h"
#include "mask/json/value.h"
#include "mask/regex/distance.h"

enum {
    DEEPEST = 200,
    FEWEST_TAKEN = 16,
    LONGEST_SPELLING = sizeof "\\u0000" - 1, /* that an ending gives a character */
    LONGEST_UNFINISHED = 2 * LONGEST_SPELLING,
    SURELY_EXACT_SIZE = sizeof "null" - 1, /* which leaves no room for two names */
    TO_DIFFER = 4,                         /* characters that make any text a new name */
    TO_END_NUMBER = 8                      /* a sign, a digit and an exponent */
};

/* In bytes, up to the value's end. */
struct bound {
    uint32_t fresh; /* from before it */
    uint32_t worst; /* from anywhere inside it too */
};

struct analysis {
    struct ld_sizes sizes;
    struct ld_memo bounds;
    LD_ARRAY(const struct ld_schema_node *) recurring;
    uint32_t taken;     /* no open array or object has more names */
    bool exceeds_sizes; /* some shortest value may be far longer than its size says */
    unsigned depth;
};

#define UNDER_WAY UINT64_MAX

/* Its address stands for a kind of memo entry. */
static const char names_by_record;

static const struct bound unbounded = {LD_FAR, LD_FAR};

static uint32_t greater(uint64_t a, uint64_t b) {
    return ld_distance_of(a > b ? a : b);
}

static struct bound bound_of_node(struct analysis *analysis, const struct ld_schema_node *node);

static struct bound either(struct bound a, struct bound b) {
    return (struct bound){greater(a.fresh, b.fresh), greater(a.worst, b.worst)};
}

/* What an open value adds to a bound that has already counted it as fresh. */
static uint32_t excess_of(struct bound bound) {
    return bound.worst == LD_FAR ? LD_FAR : greater(bound.fresh, bound.worst) - bound.fresh;
}

/* The bytes that an ending may spend on one character of the term. */
static uint64_t width_of(struct ld_pool *pool, ld_term term) {
    uint32_t ascii[4] = {0};
    bool is_plain =
        term == LD_TERM_ANYTHING || (!ld_term_alphabet(pool, term, ascii) && ascii[0] == 0 &&
                                     !ld_bitset_has(ascii, '"') && !ld_bitset_has(ascii, '\\'));
    return is_plain ? 1 : LONGEST_SPELLING;
}

static struct bound bound_of_strings(const struct analysis *analysis,
                                     const struct ld_strings *strings) {
    struct ld_pool *pool = analysis->sizes.machine->pool;
    uint64_t width = width_of(pool, strings->term);
    uint32_t worst =
        ld_term_farthest(pool, strings->term, strings->min_length, analysis->sizes.memo);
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
static struct bound bound_of_numbers(struct analysis *analysis, const struct ld_shape *shape) {
    const struct ld_numbers *numbers = &shape->numbers;
    uint32_t fresh =
        ld_number_estimate(analysis->sizes, ld_number_start(analysis->sizes.machine, shape))
            .distance;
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

/* For a name that is not taken, from before it or inside it, where an ending takes `more` first. */
static uint32_t bound_of_new_name(const struct analysis *analysis, ld_term term,
                                  uint32_t min_length, uint32_t more) {
    struct ld_pool *pool = analysis->sizes.machine->pool;
    uint64_t nearest = ld_term_farthest(pool, term, min_length, analysis->sizes.memo);
    if (term == LD_TERM_ANYTHING) {
        return ld_distance_of(2 + nearest + TO_DIFFER);
    }
    uint64_t by_stops = ((uint64_t)analysis->taken + more + 1) * (nearest + 1);
    uint64_t longest = ld_term_longest(pool, term);
    return ld_distance_of(2 + width_of(pool, term) * (by_stops < longest ? by_stops : longest));
}

/* Of a value that meets any of the witnesses. */
static struct bound bound_of_any(struct analysis *analysis,
                                 const struct ld_schema_node *const *nodes,
                                 uint32_t witness_count) {
    struct bound any = {0};
    for (uint32_t witnesses = 0; witnesses < 1U << witness_count; witnesses++) {
        any = either(any, bound_of_node(analysis, nodes[witnesses]));
    }
    return any;
}

/* With its comma. */
static struct bound bound_of_member(uint64_t key, struct bound value) {
    uint32_t fresh = ld_distance_of(sizeof ",:" - 1 + key + value.fresh);
    return (struct bound){fresh, greater(fresh, value.worst)};
}

static struct bound bound_of_objects(struct analysis *analysis, const struct ld_objects *objects) {
    uint64_t fresh = 2;
    struct bound member = {0}; /* beyond the required ones */
    uint32_t required = 0;
    uint32_t longest_name = 0;
    for (uint32_t i = 0; i < objects->property_count; i++) {
        const struct ld_property *property = &objects->properties[i];
        uint32_t name = ld_size_of_name(property->name);
        struct bound own =
            bound_of_member(2 + name, bound_of_node(analysis, ld_property_meant(property)->value));
        required += property->required;
        fresh += property->required ? own.fresh : 0;
        member = either(member, property->required ? (struct bound){.worst = excess_of(own)} : own);
        longest_name = greater(longest_name, name + LONGEST_SPELLING);
    }
    uint32_t owed =
        ld_distance_of((uint64_t)objects->witness_count +
                       (objects->min_count > required ? objects->min_count - required : 0));
    for (uint32_t i = 0; i < objects->class_count; i++) {
        const struct ld_key_class *class = &objects->classes[i];
        /* A pattern may keep a key to the start of a property's name, for as long as that lasts. */
        uint64_t key =
            ld_name_term_is_free(analysis->sizes.machine->pool, class->keys)
                ? 2 + TO_DIFFER
                : longest_name + (uint64_t)bound_of_new_name(analysis, class->keys, 0, owed);
        member = either(member, bound_of_member(key, bound_of_any(analysis, class->values,
                                                                  objects->witness_count)));
    }
    analysis->exceeds_sizes |= owed > 1 || objects->witness_count > 0;
    fresh += (uint64_t)owed * member.fresh;
    return (struct bound){ld_distance_of(fresh), ld_distance_of(fresh + member.worst)};
}

static uint32_t bound_of_new_item(struct analysis *analysis, const struct ld_arrays *arrays) {
    uint32_t item = bound_of_node(analysis, arrays->rest[0]).worst;
    if (arrays->numerals != LD_TERM_EMPTY) {
        item = greater(item, bound_of_new_name(analysis, arrays->numerals, 0, arrays->min_count));
    }
    for (uint32_t i = 0; i < arrays->rest[0]->shape_count; i++) {
        const struct ld_shape *shape = arrays->rest[0]->shapes[i];
        if (shape->type == LD_JSON_STRING) {
            item = greater(item, bound_of_new_name(analysis, shape->strings.term,
                                                   shape->strings.min_length, arrays->min_count));
        }
    }
    return item;
}

/* Where items are compared, unique/guide.c adds what it takes for the open one to differ. */
static struct bound bound_of_arrays(struct analysis *analysis, const struct ld_arrays *arrays) {
    if (arrays->is_compared && (arrays->min_count > 1 || arrays->witness_count > 0)) {
        return unbounded;
    }
    struct bound rest = bound_of_any(analysis, arrays->rest, arrays->witness_count);
    if (arrays->unique && arrays->rest[0] != NULL) {
        rest.worst = bound_of_new_item(analysis, arrays);
        rest.fresh = arrays->min_count > 1 ? rest.worst : rest.fresh;
    }
    analysis->exceeds_sizes |=
        (arrays->unique && arrays->min_count > 1) || arrays->witness_count > 0;
    uint64_t fresh = 2;
    /* Among unique items, an ending may have a spare one. */
    bool counts_rest =
        arrays->min_count > arrays->prefix_count && arrays->witness_count == 0 && !arrays->unique;
    uint32_t item = counts_rest ? excess_of(rest) : rest.worst;
    for (uint32_t i = 0; i < arrays->prefix_count; i++) {
        struct bound own = bound_of_node(analysis, arrays->prefix[i]);
        fresh += i < arrays->min_count || arrays->witness_count > 0 ? 1 + own.fresh : 0;
        item = greater(item, own.worst);
    }
    uint64_t owed =
        (uint64_t)arrays->witness_count +
        (arrays->min_count > arrays->prefix_count ? arrays->min_count - arrays->prefix_count : 0);
    fresh += owed * (1 + rest.fresh);
    return (struct bound){ld_distance_of(fresh), ld_distance_of(fresh + item)};
}

static struct bound bound_of_shape(struct analysis *analysis, const struct ld_shape *shape) {
    switch (shape->type) {
    case LD_JSON_NUMBER:
        return bound_of_numbers(analysis, shape);
    case LD_JSON_STRING:
        return bound_of_strings(analysis, &shape->strings);
    case LD_JSON_ARRAY:
        return bound_of_arrays(analysis, &shape->arrays);
    case LD_JSON_OBJECT:
        return bound_of_objects(analysis, &shape->objects);
    default:
        return (struct bound){sizeof "false" - 1, sizeof "false" - 1};
    }
}

static struct bound bound_of_node(struct analysis *analysis, const struct ld_schema_node *node) {
    struct ld_meter *meter = analysis->bounds.meter;
    uint64_t known = 0;
    if (node != NULL && !ld_memo_find(&analysis->bounds, node, 0, &known)) {
        if (analysis->depth == DEEPEST || !ld_meter_work(meter, node->shape_count)) {
            return unbounded;
        }
        ld_memo_put(&analysis->bounds, node, 0, UNDER_WAY);
        analysis->depth++;
        struct bound all = {0};
        for (uint32_t i = 0; i < node->shape_count && all.worst < LD_FAR; i++) {
            all = either(all, bound_of_shape(analysis, node->shapes[i]));
        }
        analysis->depth--;
        known = ld_memo_put(&analysis->bounds, node, 0, (uint64_t)all.worst << 32 | all.fresh);
    }
    if (known != UNDER_WAY) {
        return (struct bound){(uint32_t)known, (uint32_t)(known >> 32)};
    }
    ld_meter_allocated(meter, LD_ARRAY_PUSH(&analysis->recurring, node));
    uint32_t size =
        ld_distance_of((uint64_t)ld_size_of_node(analysis->sizes, node) * LONGEST_SPELLING);
    return (struct bound){size, size};
}

/* The bound of the root, under that of the costliest node that recurs. */
static uint64_t analyse_schema(struct ld_json_machine *machine, uint32_t taken,
                               struct ld_memo *memo) {
    struct analysis analysis = {
        {machine, .memo = memo}, .bounds.meter = memo->meter, .taken = taken};
    const struct ld_slot *root = ld_json_record(machine, machine->recogniser.start);
    uint32_t whole = bound_of_node(&analysis, root->node).worst;
    uint64_t cycle = 0;
    bool has_long_base = false;
    for (size_t i = 0; i < analysis.recurring.count && ld_meter_ok(memo->meter); i++) {
        const struct ld_schema_node *node = analysis.recurring.items[i];
        cycle = greater(cycle, bound_of_node(&analysis, node).worst);
        has_long_base |= ld_size_of_node(analysis.sizes, node) > SURELY_EXACT_SIZE;
    }
    ld_memo_free(&analysis.bounds);
    free(analysis.recurring.items);
    return analysis.exceeds_sizes && has_long_base ? LD_FAR : cycle << 32 | whole;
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

const struct ld_frame *ld_json_frame_of(const struct ld_json_machine *machine, ld_state *state) {
    for (;;) {
        switch (ld_json_phase(*state)) {
        case LD_PHASE_DEAD:
        case LD_PHASE_END:
        case LD_PHASE_UNION:
            return NULL;
        case LD_PHASE_VALUE:
        case LD_PHASE_COLON: {
            const struct ld_slot *slot = ld_json_record(machine, *state);
            *state = slot->unique_in != LD_DEAD ? slot->unique_in : slot->continuation;
            break;
        }
        case LD_PHASE_FIRST_KEY:
        case LD_PHASE_NEXT_KEY:
        case LD_PHASE_MEMBER_DONE:
        case LD_PHASE_ITEM_DONE:
            return ld_json_record(machine, *state);
        case LD_PHASE_NAME:
        case LD_PHASE_NUMERAL:
            return ((const struct ld_name_cursor *)ld_json_record(machine, *state))->rules->frame;
        case LD_PHASE_PARTIAL:
            *state = ld_spelling_whole(machine, *state);
            break;
        default:
            *state = ld_json_extra(*state);
        }
    }
}

/* That any one of the open arrays and objects has taken. */
static uint32_t most_names(struct ld_sizes sizes, ld_state state) {
    const struct ld_frame *frame = ld_json_frame_of(sizes.machine, &state);
    uint64_t most = 0;
    if (ld_json_phase(state) <= LD_PHASE_END || !ld_meter_work(sizes.memo->meter, 1)) {
        return 0;
    }
    const void *record = frame != NULL ? frame : ld_json_record(sizes.machine, state);
    if (ld_memo_find(sizes.memo, &names_by_record, (uintptr_t)record, &most)) {
        return (uint32_t)most;
    }
    if (frame != NULL) {
        most = greater(ld_seen_count((struct ld_seen_place){.node = frame->seen}),
                       most_names(sizes, frame->continuation));
    } else {
        struct ld_states members = ld_branches_of(sizes.machine, &state);
        for (size_t i = 0; i < members.count; i++) {
            most = greater(most, most_names(sizes, members.states[i]));
        }
    }
    return (uint32_t)ld_memo_put(sizes.memo, &names_by_record, (uintptr_t)record, most);
}

uint32_t ld_json_farthest(struct ld_json_machine *machine, ld_state state, struct ld_reach reach,
                          struct ld_memo *memo) {
    uint32_t names = most_names((struct ld_sizes){machine, .memo = memo}, state) + reach.commas;
    uint32_t taken = FEWEST_TAKEN;
    while (taken < names) { /* so that few analyses serve */
        taken *= 2;
    }
    uint64_t known;
    if (!ld_memo_find(memo, &machine->style, taken, &known)) {
        known = ld_memo_put(memo, &machine->style, taken, analyse_schema(machine, taken, memo));
    }
    uint64_t levels = (uint64_t)depth_of(machine, state) + reach.brackets;
    return ld_distance_of((uint32_t)known + levels * (known >> 32) + LONGEST_UNFINISHED);
}
